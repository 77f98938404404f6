"""A `[[suite]]` that runs a command and reads its output."""

from pydantic import Field

from warpwatch.settings.suite import SuiteSettings


class CommandSuiteSettings(SuiteSettings):
    command: str = Field(min_length=1)
    reader: str | None = None
