"""The `[build]` table."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from warpwatch.settings.section import Section


def _shell_text(text: str) -> str:
    if not text.strip() or "\0" in text:
        raise ValueError("give it some text without NUL characters, or remove the key")
    return text


def _variables(variables: dict[str, str]) -> dict[str, str]:
    for name, value in variables.items():
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            raise ValueError(f"{name!r} cannot name a variable; use letters, digits and _")
        if "\0" in value:
            raise ValueError(f"remove the NUL character from {name}")
    return variables


ShellText = Annotated[str, AfterValidator(_shell_text)]
Variables = Annotated[dict[str, str], AfterValidator(_variables)]


class BuildSettings(Section):
    command: ShellText | None = None
    """Runs in a shell, in each side's checkout."""
    python: ShellText | None = None
    """The interpreter of the user's environment."""
    env: Variables = Field(default_factory=dict)
    """Set for the build and for all that runs on it. `$NAME` is expanded."""
    wrapper: ShellText | None = None
    """A command, such as `srun`, that is put in front of the build, the worker and commands."""
    toolchain: ShellText | None = None
    """A command whose output joins the cache key, such as one that prints an image's digest."""
    timeout: float = Field(default=4 * 3600, gt=0)
    """Seconds. Real stacks take 40 minutes on a large machine."""
