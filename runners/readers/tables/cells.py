"""What a table's cell says: a number with its unit, a name, or that there is no result."""

import re
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from warpwatch.records import CheckStatus
from warpwatch.runners.readers.reported_checks import Said, status_of
from warpwatch.units import parse_unit

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

ABSENT = frozenset(("", "-", "--", "–", "—", "n/a", "N/A", "NA", "None"))
FAILURE = re.compile(r"(?i)-?(nan|inf)$|.{0,20}\b(fail|error|crash|time[d ]*out|oom\b|incorrect)")
SKIP = re.compile(r"(?i)skip|unsupported|not.(run|supported)|invalid.problem")

_QUANTITY = re.compile(
    r"[~≈]?([-+−]?(?:\d|[.,]\d)(?:[\d.,'’]|[ \xa0\u202f](?=\d{3}(?!\d)))*+(?:[eE][-+]?\d++)?)\s*+"
    r"(%|×|[^\W\d][\w/]*+)?"
    r"(?:\s*+(?:[(\[±]|\+/?-).*|[^\w/→>:=]*+)"  # A spread, a ratio or a mark may follow.
)
_LIST = re.compile(r"(?!\d{1,3}(,\d\d)*(,\d{3})+$)\d+(,\d+){2,}")
"""A shape such as 1,256,64, whose commas cannot be grouping thousands."""
_VERDICTS: dict[str, CheckStatus] = {
    **dict.fromkeys(("1", "✅", "✓", "correct", "match"), "passed"),
    **dict.fromkeys(("0", "❌", "✗", "incorrect", "mismatch", "requests failed"), "failed"),
    **dict.fromkeys(("not run", "invalid problem"), "skipped"),
}
_DECORATION = re.compile(r" *[✅✓❌✗] *|(?i:(?<=pass)|(?<=passed)|(?<=ok)) \(.*\)$")
RATIOS = ("%", "x", "X", "×")
_MARKUP = re.compile(r"[<`*\\&]|\]\(")
_HTML = re.compile(r"</?(a|b|i|em|strong|code|span|sub|sup|img|kbd|samp|div|p)(\s.*)?/?>|<!--.*")


@lru_cache(maxsize=4096)
def quantity(cell: str, any_unit: bool = False) -> tuple[str, str] | None:
    """The digits and unit of `1,234.5`, `12 us` or `0.03 (±2%)`, but not of `4K` or `64x64`.

    A plain tuple, because an object for each cell makes long tables slower by the row.
    """
    found = _QUANTITY.fullmatch(cell)
    if not found or _LIST.fullmatch(found[1]):
        return None
    if found[2] and not (any_unit or found[2] in RATIOS or parse_unit(found[2]).better):
        return None
    return found[1], found[2] or ""


def verdict(cell: str, statuses: Mapping[str, CheckStatus]) -> Said | None:
    """None where nothing was checked."""
    if cell in ABSENT or re.fullmatch("(?i)not.verified", cell):
        return None
    word = cell if cell in statuses else _DECORATION.sub("", cell) or cell
    return status_of(parameter(word), {**_VERDICTS, **statuses})


def parameter(cell: str) -> str:
    """Without what pandas and spreadsheets do to a cell, so that a name stays the same."""
    if cell in ("TRUE", "FALSE"):
        return cell.title()
    if re.fullmatch(r"[1-9]\d{0,2}([, '’]\d{3})+", cell):
        return re.sub(r"\D", "", cell)
    return cell.partition(".")[0] if re.fullmatch(r"-?\d+\.0+", cell) else cell


def with_decimal_point(cell: str) -> str:
    """From a table with decimal commas, where points can only group thousands."""
    if found := quantity(cell):
        digits = found[0]
        if re.fullmatch(r"\D?(\d+|[1-9]\d{0,2}([. ]\d{3})+)(,\d+)?([eE][-+]?\d+)?", digits):
            return cell.replace(digits, re.sub(r"[. ]", "", digits).replace(",", "."), 1)
    return cell


def plain(markdown: str) -> str:
    """What a piece of Markdown reads as. A template's `<float>` is no HTML, and stays."""
    if _MARKUP.search(markdown):
        tokens = _parser().parseInline(markdown)[0].children or ()
        markdown = "".join(
            token.content
            for token in tokens
            if token.type != "html_inline" or not _HTML.fullmatch(token.content)
        )
    return markdown.replace("\xa0", " ").strip()


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt()
