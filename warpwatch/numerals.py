"""Numbers as people and spreadsheets write them: 1234.5, 1,234.5, 1.234,5 or 1 234,5."""

import math
import re
import unicodedata
from collections.abc import Sequence

_GROUP_SPACE = re.compile(r"(?<=\d)[ '’](?=\d{3}(?!\d))")
_WITH_POINT = re.compile(
    r"[+-]?(?:\d*|[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d*)?(?:[eE][+-]?\d+)?"
)
_SWAP_MARKS = str.maketrans(",.", ".,")


class UnclearNumberError(ValueError):
    """`cell` could mean two numbers. The message says which, and what to do."""

    def __init__(self, cell: str, message: str) -> None:
        super().__init__(message)
        self.cell = cell


def parse_numbers(cells: Sequence[str], delimiter: str = ",") -> list[float]:
    """Read a column, whose cells together tell its decimal mark. What is no number becomes NaN."""
    if delimiter != ";":
        try:
            return list(map(float, cells))
        except ValueError:
            pass
    readings = {cell: _readings(cell) for cell in dict.fromkeys(cells)}
    mark = _decimal_mark(readings, delimiter)
    numbers = {cell: both[mark] for cell, both in readings.items()}
    return [math.nan if (number := numbers[cell]) is None else number for cell in cells]


def parse_count(cell: str) -> int | None:
    """Read a whole number, in which a mark before three digits can only group thousands."""
    whole = [n for n in _readings(cell) if n is not None and n.is_integer() and n >= 0]
    return int(min(whole)) if whole else None


def _readings(cell: str) -> tuple[float | None, float | None]:
    """What the cell means with a decimal point, and with a decimal comma."""
    bare = _GROUP_SPACE.sub("", unicodedata.normalize("NFKC", cell).strip()).replace("−", "-")
    return _with_point(bare), _with_point(bare.translate(_SWAP_MARKS))


def _with_point(text: str) -> float | None:
    try:
        return float(text.replace(",", "")) if _WITH_POINT.fullmatch(text) else None
    except ValueError:
        return None


def _decimal_mark(readings: dict[str, tuple[float | None, float | None]], delimiter: str) -> int:
    """0 for the point, 1 for the comma."""
    telling = {cell: both for cell, both in readings.items() if both[0] != both[1]}
    point = next((cell for cell, both in telling.items() if both[1] is None), None)
    comma = next((cell for cell, both in telling.items() if both[0] is None), None)
    if point and comma:
        raise UnclearNumberError(
            comma,
            f"{comma!r} has a decimal comma, but {point!r} has a decimal point. "
            "Write the whole column one way.",
        )
    if point or comma or not telling:
        return int(comma is not None)
    # Semicolons are what spreadsheets separate with where the comma is the decimal mark.
    usual = "," if delimiter == ";" else "."
    odd = next((cell for cell in telling if usual not in cell), None)
    if odd:
        low, high = sorted(number or 0 for number in telling[odd])
        raise UnclearNumberError(
            odd,
            f"{odd!r} is ambiguous: its mark may be a decimal mark ({low:g}) or a thousands "
            f"separator ({high:g}). Save the table with commas between the columns, decimal "
            "points and no thousands separators.",
        )
    return int(usual == ",")
