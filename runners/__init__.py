"""Everything that produces a run.

The modules here are the measuring loop and what all the subpackages share. `jobs` joins them.
"""
