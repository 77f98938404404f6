"""What the finders share."""

import re
from dataclasses import dataclass, field
from pathlib import Path

LONGEST_SOURCE = 1 << 20
"""Characters. What lies beyond is generated."""

ADD_PATTERN = "Add a pattern if its output is not read."
BENCH_WORD = re.compile(r"bench|perf(?!ect|ile|orate)", re.IGNORECASE)
_VENDORED = re.compile(
    r"(^|/)(\.\w+|third.?party|3rd.?party|extern(al)?s?|vendor(ed)?|_?deps|submodules|site-packages)/",
    re.IGNORECASE,
)


@dataclass
class DetectedSuite:
    name: str
    table: dict[str, str | list[str]]
    """Its keys in warpwatch.toml."""
    advice: str = ""
    """What its user should know or do."""
    ready: bool = True
    """Whether it is likely to run as it stands."""


@dataclass
class DetectedProject:
    build_system: str
    """Empty if none was recognised."""
    build_command: str
    suites: list[DetectedSuite] = field(default_factory=list)
    others: list[DetectedSuite] = field(default_factory=list)
    """Offered in comments."""


def is_vendored(path: str) -> bool:
    return bool(_VENDORED.search(path))


def text_of(path: Path) -> str:
    if not path.is_file():
        return ""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(LONGEST_SOURCE)
