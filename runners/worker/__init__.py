"""The worker, which runs in the user's Python (3.9 or later) beside their PyTorch and kernels.

It is started by path, needs only the standard library, and imports nothing of warpwatch but
`warpwatch.suite`.
"""
