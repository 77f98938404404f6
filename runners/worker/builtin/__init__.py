"""The built-in suites, written against the same API as suite files."""
