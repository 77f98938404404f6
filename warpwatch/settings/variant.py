"""A `[[variant]]`: one configuration of a commit, for `warpwatch variants`."""

from pydantic import Field

from warpwatch.settings.build import ShellText, Variables
from warpwatch.settings.section import Section


class VariantSettings(Section):
    name: str = Field(min_length=1)
    env: Variables = Field(default_factory=dict)
    """Set for what is measured. Variants that differ only in this share one build."""
    build_env: Variables = Field(default_factory=dict)
    """Set for the build too."""
    command: ShellText | None = None
    """Replaces `build.command`."""
