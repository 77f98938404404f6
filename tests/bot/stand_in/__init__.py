"""A stateful stand-in for GitHub's API, on loopback, in front of a real git repository."""
