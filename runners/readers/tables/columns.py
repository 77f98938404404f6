"""Tells the columns that name a case from those that were measured."""

import re
from collections import Counter
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property

from warpwatch.runners.readers.accuracy_columns import is_tolerance
from warpwatch.runners.readers.tables.cells import (
    ABSENT,
    FAILURE,
    RATIOS,
    SKIP,
    quantity,
)
from warpwatch.runners.readers.tables.titles import Title, parse_title, usual_spelling
from warpwatch.units import SIZE, TIME, parse_unit

_STATUS = re.compile(
    r"(?i)status|result|disposition|pass(ed)?|check|correct\w*|(valid|verif)\w*"
    r"|all.?close|match(es)?|ok"
)
_PLAIN_VERDICT = re.compile(r"(?i)\W*((pass|fail)(ed)?|ok|mismatch)\W*(\(.*)?")
_VERDICT = re.compile(r"(?i)pass|ok|success|true|false|yes|no$|fail|error|incorrect|mism|[✅✓❌✗]")
_INPUT = re.compile(r"(?i)(.*[ _])?(mode|input|path|scenario|variant)|expect(ed)?([ _].*)?")
_COMPARISON = re.compile(r"(?i)\W*(slow|fast|same|improve|regress|unchanged|\?\?)")
_DATE = re.compile(r"\d{4}[-/]\d\d[-/]\d\d|\d\d?:\d\d:\d\d")
_INCIDENTAL = re.compile(r"(?i)(.*[ _])?(version|commit|sha|id|host|hostname|build)")


class Role(Enum):
    NAME = auto()
    RESULT = auto()
    """Measured, and fit to be judged."""
    METRIC = auto()
    STATUS = auto()
    UNIT = auto()
    DEVICE = auto()
    TIE_BREAK = auto()
    """Enters the name only where rows differ in nothing else."""
    UNCLEAR = auto()
    """Numbers that may be inputs or measurements."""
    IGNORED = auto()


@dataclass(eq=False)
class ReadColumn:
    text: str
    """The title, as it is written."""
    cells: list[str]
    role: Role = Role.IGNORED
    series: str = ""
    """A row gives a case for each series among the results."""
    unit: str = ""
    rank: tuple[int, ...] = ()
    """Of the results of one series, the lowest is judged, and the others are metrics."""
    untitled: bool = False
    values: list[float] = field(default_factory=list)

    @cached_property
    def title(self) -> Title:
        return parse_title(self.text)

    @cached_property
    def quantities(self) -> list[tuple[str, str] | None]:
        """Each cell's digits and unit."""
        sided = self.title.side is not None and not self.title.is_size
        return [quantity(cell, sided) for cell in self.cells]

    @cached_property
    def numbers(self) -> list[tuple[str, str]]:
        return [each for each in self.quantities if each]

    @cached_property
    def is_numeric(self) -> bool:
        """A column of failures alone is one too: it must not enter a name."""
        others = [c for c, each in zip(self.cells, self.quantities, strict=True) if not each]
        words = sum(not (c in ABSENT or FAILURE.match(c) or SKIP.match(c)) for c in others)
        return words < len(self.numbers) or not words

    @cached_property
    def is_whole(self) -> bool:
        whole = re.compile(r"-?\d+([.,]0+)?|-?[1-9]\d{0,2}([, '\xa0\u202f]\d{3})+")
        return all(whole.fullmatch(digits) and not unit for digits, unit in self.numbers)

    @property
    def has_fractions(self) -> bool:
        return any(re.search(r"\.\d*[1-9]", digits) for digits, _ in self.numbers)

    @property
    def holds_verdicts(self) -> bool:
        """Whatever its title, unless that names an input."""
        said = set(self.cells) - ABSENT
        plain = {cell for cell in said if _PLAIN_VERDICT.fullmatch(cell)}
        return (
            bool(plain) and all(map(SKIP.match, said - plain)) and not _INPUT.fullmatch(self.text)
        )

    @property
    def looks_measured(self) -> bool:
        """Whether its title or its digits say so. No one chooses figures like 17556.53."""
        if self.role is Role.NAME or not self.is_numeric or self.is_whole:
            return False
        digits = (each.replace(".", "").strip("0") for each, _ in self.numbers)
        return self.role is Role.RESULT or self.title.is_derived or any(d[4:] for d in digits)

    @cached_property
    def usual_unit(self) -> str:
        """That of most cells, or else the title's."""
        units = Counter(unit for _, unit in self.numbers).most_common(1)
        return (self.is_numeric and units and units[0][0]) or self.unit

    @cached_property
    def mixes_kinds(self) -> bool:
        """Whether its cells have units such as `ms` and `req/s`."""
        return len({parse_unit(unit).dimension for _, unit in self.numbers if unit}) > 1

    def unit_at(self, row: int) -> str:
        _, own = self.quantities[row] or ("", "")
        return usual_spelling(own) if own else self.unit


def infer_roles(columns: list[ReadColumn]) -> None:
    """Goes by titles and units. Places and the look of the numbers settle only what is left."""
    has_units = any(column.title.words == ("unit",) for column in columns)
    for place, column in enumerate(columns):
        column.role = _stated_role(column, place, has_units)
        column.series = column.title.series
    for place, column in enumerate(columns):
        if column.role is Role.UNCLEAR:
            column.role = _likely_role(column, columns[:place], columns[place + 1 :])
        if is_tolerance(column.text) and _is_swept(column, columns[:place]):
            column.role = Role.NAME
        column.rank = _rank(column)


def _is_swept(column: ReadColumn, before: list[ReadColumn]) -> bool:
    """Whether it stands among the names and alone tells rows apart, as a solver's `tol` does."""
    rows = set(zip(column.cells, *(each.cells for each in before), strict=True))
    named = all(each.role in (Role.NAME, Role.TIE_BREAK) for each in before)
    return named and len(rows) > len({row[1:] for row in rows})


def _stated_role(column: ReadColumn, place: int, has_units: bool) -> Role:
    title, unit = column.title, parse_unit(column.usual_unit)
    filled = [cell for cell in column.cells if cell]
    if (title.is_remark and not unit.better) or (filled and all(map(_DATE.match, filled))):
        return Role.IGNORED
    if title.words in (("unit",), ("units",)) and not column.numbers:
        return Role.UNIT
    flags = title.words == ("passed",) and {*filled} <= {"0", "1"}
    titled = _STATUS.fullmatch(column.text) and (flags or not column.numbers)
    timed = unit.better or title.is_measure or title.side
    # A first column titled `check` may as well name the checks.
    titled = titled and (place > 0 or any(map(_PLAIN_VERDICT.fullmatch, filled)))
    if titled or (not timed and column.holds_verdicts):
        return _status_role(title, filled)
    if title.is_setting:
        return Role.NAME
    if not unit.better and title.is_size and not (column.is_numeric and column.has_fractions):
        return Role.NAME
    if title.is_derived or (place and column.is_numeric and _holds_changes(column)):
        return Role.METRIC
    if unit.dimension == "hz/s":
        return Role.METRIC
    if unit.dimension == SIZE and not (title.is_memory or title.side):
        return Role.UNCLEAR
    if unit.better and (place or column.is_numeric):
        return Role.RESULT
    if title.is_measure and (column.is_numeric or any(c[:1].isdigit() for c in filled)):
        known = title.better or has_units or title.words != ("value",)
        return Role.RESULT if known else Role.UNCLEAR
    if not filled or (title.is_counter and column.is_whole and column.is_numeric):
        return Role.IGNORED
    return Role.METRIC if title.is_extreme and len(title.words) == 1 else Role.UNCLEAR


def _status_role(title: Title, cells: list[str]) -> Role:
    if any(map(_COMPARISON.match, cells)):
        return Role.IGNORED
    judging = title.words in (("status",), ("passed",)) or any(map(_VERDICT.match, cells))
    return Role.STATUS if judging else Role.TIE_BREAK


def _holds_changes(column: ReadColumn) -> bool:
    changes = sum(unit in RATIOS or digits[0] == "+" for digits, unit in column.numbers)
    return 2 * changes > len(column.numbers)


def _likely_role(column: ReadColumn, before: list[ReadColumn], after: list[ReadColumn]) -> Role:
    title = column.title
    leading = not any(map(_is_measured, before))
    named = any(each.role is Role.NAME for each in before)
    if _INCIDENTAL.fullmatch(column.text):
        return Role.TIE_BREAK
    if not column.is_numeric or (not before and not title.side and _holds_changes(column)):
        if not leading and any(re.search(r"\d[.,]\d", cell) for cell in column.cells):
            return Role.IGNORED
        known = leading or not named or title.is_subject or title.is_kind
        return Role.NAME if known else Role.TIE_BREAK
    if parse_unit(column.usual_unit).dimension == SIZE:
        if leading and (title.is_size or not named):
            return Role.NAME
        return Role.UNCLEAR if any(each.role is Role.RESULT for each in after) else Role.RESULT
    if not column.is_whole:
        return Role.UNCLEAR
    if title.side:
        # A count of attention heads, in front of figures that are clearly of another kind.
        timed = any(each.title.side and not each.is_whole for each in after)
        return Role.NAME if title.words[-1] == "head" and timed else Role.UNCLEAR
    first = leading and not named
    # After the results, two letters may as well be a figure, as `ai` and `sm` are.
    symbol = title.is_symbol and (leading or len(title.words[-1]) == 1 or _is_round(column))
    return Role.NAME if first or symbol or (leading and _is_round(column)) else Role.UNCLEAR


def _is_measured(column: ReadColumn) -> bool:
    return column.role is Role.RESULT or (column.role is Role.UNCLEAR and bool(column.title.side))


def _is_round(column: ReadColumn) -> bool:
    """People choose small and round sizes."""
    sizes = [int(re.sub(r"[.,]0{1,2}$|\.0+$|\D", "", n)[-18:] or 0) for n, _ in column.numbers]
    return all(size <= 8 or size % 16 == 0 or size % 100 == 0 for size in sizes)


def _rank(column: ReadColumn) -> tuple[int, ...]:
    """A time before a rate, and a median before a mean."""
    unit, title = parse_unit(column.usual_unit), column.title
    lasting = unit.dimension == SIZE
    better = unit.better or title.better
    kind = not unit.better, better != "lower", unit.dimension != TIME
    return lasting, title.is_extreme, *kind, not title.is_median
