"""Choosing a device, keeping it to ourselves, and watching it while we measure."""
