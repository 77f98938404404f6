"""GitHub: events, comments, checks and commands."""
