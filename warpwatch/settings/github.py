"""The `[github]` table."""

from warpwatch.settings.section import Section


class GithubSettings(Section):
    pass
