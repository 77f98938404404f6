"""The `[build]` table."""

from warpwatch.settings.section import Section


class BuildSettings(Section):
    command: str | None = None
    """Runs in a shell, in each side's checkout."""
    python: str | None = None
    """The interpreter of the user's environment."""
