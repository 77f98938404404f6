"""warpwatch.toml: one module a table."""

from warpwatch.settings.loading import FILE_NAME, load_settings, parse_settings
from warpwatch.settings.project import Settings, gate_for

__all__ = ["FILE_NAME", "Settings", "gate_for", "load_settings", "parse_settings"]
