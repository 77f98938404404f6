"""Checking out and building the two sides, apart from the working tree and from each other."""
