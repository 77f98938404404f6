"""The `[history]` table."""

from warpwatch.settings.section import Section


class HistorySettings(Section):
    pass
