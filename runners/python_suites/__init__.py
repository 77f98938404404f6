"""Suites that run in workers: the built-in ones, and the user's Python files."""
