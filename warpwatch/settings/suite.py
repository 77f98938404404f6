"""What every `[[suite]]` has, whatever its kind."""

from pydantic import Field

from warpwatch.settings.limits import LimitSettings
from warpwatch.settings.section import RelativePath, Variables


class SuiteSettings(LimitSettings):
    name: str = Field(min_length=1)
    files: list[RelativePath] = Field(default_factory=list)
    """Files or folders that define the workload. Both sides use the head's."""
    env: Variables = Field(default_factory=dict)
    timeout: float = Field(default=600, gt=0)
    """Seconds that a process may take over one step, before it counts as hung."""

    def workload_files(self) -> list[str]:
        return self.files
