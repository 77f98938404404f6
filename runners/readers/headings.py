"""Tells a name that two of a log's tables share from one whose rows are repeated samples."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence

from more_itertools import map_reduce

Heading = tuple[str, ...]
"""The lines between a run of rows and the run before it, nearest first."""

HEADING_LINES = 6
_TITLE_WIDTH = 60
_NUMBER = re.compile(r"(?<![\w.])\d+(?:[.:]\d+)*\b")
# The numbers in such a line change from one repeat to the next.
_REPEAT = re.compile(
    r"(?i)\b(run|iter|iteration|round|rep|repeat|repetition|trial|pass|epoch|sample|step|seed)"
    r"[\W_]*\d|\d[.:/]\d|#\d|\d{5}|\d ?([nuµm]?s|%)(?!\w)"
)
# `meson test` numbers its titles, and echoes each command with its environment in no fixed order.
_MESON = re.compile(r"^ *\d+/\d+ (.*) RUNNING\s*$|^>>> (?:.* )?'?/.*")


def titles_of(rows: Sequence[tuple[Hashable, Heading]]) -> list[str]:
    """For each case's row, its table's title if another table has that case too, or nothing."""
    headings = map_reduce(rows, lambda row: row[0], lambda row: row[1], Counter)
    titles = {case: _titles(counts) for case, counts in headings.items()}
    return [titles[case].get(heading, "") for case, heading in rows]


def _titles(rows: Counter[Heading]) -> dict[Heading, str]:
    """From the nearest line in which the headings differ. Empty if they are one benchmark's."""
    for lines in zip(*rows, strict=False) if len(rows) > 1 else ():
        gists = dict(zip(rows, map(_gist, lines), strict=True))
        sizes = Counter(gists[heading] for heading in rows.elements())
        if len(set(sizes.values())) > 1:
            break  # A banner stands before one sample, and a remark before all the others.
        if len(sizes) > 1:
            titles = {gist: _title(gist) for gist in sizes}
            # Places tell these apart, as their own numbers may differ between processes.
            if len(set(titles.values()) - {""}) < len(titles):
                titles = {gist: f"{titles[gist]} #{n}".lstrip() for n, gist in enumerate(sizes, 1)}
            return {heading: titles[gist] for heading, gist in gists.items()}
    return {}


def _gist(line: str) -> str:
    line = _MESON.sub(r"\1", line)
    return " ".join((re.sub(r"\d+", "", line) if _REPEAT.search(line) else line).split())


def _title(gist: str) -> str:
    return " ".join(re.findall(r"\w[\w.-]*", _NUMBER.sub("", gist)))[:_TITLE_WIDTH]
