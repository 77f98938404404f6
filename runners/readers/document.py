"""What a reader is given: a file's clean text, and the JSON in it."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from warpwatch.errors import WarpwatchError
from warpwatch.numerals import UnclearNumberError, parse_numbers
from warpwatch.records import CheckStatus
from warpwatch.text import Text

MAX_TREE_BYTES = 256 * 2**20
MAX_NESTING = 100
"""These two hold for JSON and XML, which are parsed whole."""
END = 2**19
"""How many characters count as the start, or the end, of a long file."""

_JSON_START = re.compile(r'(?m)^[ \t]*+(?=(?:\[\s*+)?\{\s*+")')


@dataclass(frozen=True)
class Document(Text):
    statuses: Mapping[str, CheckStatus] = field(default_factory=dict, compare=False)
    """What the tool's own status words mean, where a suite tells."""
    error_column: str | None = field(default=None, compare=False)
    """The title of the errors to check, where the user tells."""
    notes: list[str] = field(default_factory=list, init=False, compare=False)
    """What `json` left unread."""

    @cached_property
    def json(self) -> Any:
        """The first JSON object or list of objects, which may follow a banner, or None."""
        start = _JSON_START.search(self.content)
        if not start:
            return None
        value, end = self._parse(start.end())
        if _JSON_START.search(self.content[end:]):
            self.notes.append(f"{self.source}: read only its first JSON. Give each run a file.")
        return value

    @cached_property
    def ends(self) -> "Document":
        """A long file's start and end, where a tool's marks are sought first."""
        if len(self.content) <= 2 * END:
            return self
        return Document(self.source, f"{self.content[:END]}\n{self.content[-END:]}")

    @cached_property
    def start(self) -> "Document":
        """Enough whole lines to tell what kind of table or JSON a file is."""
        end = self.content.find("\n", END // 8, END) + 1 or END
        return Document(self.source, self.content[:end])

    @cached_property
    def lowered(self) -> str:
        return self.content.lower()

    @property
    def is_json(self) -> bool:
        """Whether it is nothing else, as far as its two ends show."""
        start, end = self.start.content.lstrip(), self.ends.content.rstrip()
        return bool(_JSON_START.match(start)) and end.endswith(("}", "]"))

    def json_records(self, key: str) -> Iterator[dict[str, Any]]:
        """The objects with this key: alone, in lists or one a line, among any other output."""
        end = 0
        while start := _JSON_START.search(self.content, end):
            value, end = self._parse(start.end())
            records = value if isinstance(value, list) else [value]
            yield from (record for record in records if key in record)

    def has_shape(self, pattern: str) -> bool:
        """Whether the first JSON value starts like this, which needs no parsing."""
        start = _JSON_START.search(self.content)
        return bool(start and re.compile(pattern).match(self.content, start.end()))

    def has_json(self, *keys: str) -> bool:
        """Whether the text seems to be JSON with these keys, even if it is cut off."""
        return all(f'"{key}"' in self for key in keys)

    def numbers(self, cells: Sequence[str], delimiter: str = ",") -> list[float]:
        """A cell that holds no number becomes NaN; an ambiguous one is refused."""
        try:
            return parse_numbers(cells, delimiter)
        except UnclearNumberError as error:
            raise self.error(f"the value {error}") from None

    def names_error(self, title: str) -> bool:
        """Whether the user chose this column, as `err` chooses `err` and `asm err`."""
        chosen = self.error_column
        return bool(chosen) and f" {title}".lower().endswith(f" {chosen}".lower())

    def refuse_empty(self) -> None:
        if not self.content or self.content.isspace():
            raise self.error("the file is empty. Check that the benchmark ran.")

    def clash(self, name: str) -> WarpwatchError:
        return self.error(
            f"the name {name!r} is a duplicate: two different benchmarks have it, and their "
            "results cannot be told apart. Rename one, or put them in different suites."
        )

    def refuse_large_json(self, start: int = 0) -> None:
        if len(self.content) - start > MAX_TREE_BYTES:
            raise self.error(
                f"the JSON is larger than the limit of {MAX_TREE_BYTES >> 20} MiB. Split it."
            )

    def _parse(self, start: int) -> tuple[Any, int]:
        """The value, and where it ends."""
        self.refuse_large_json(start)
        too_deep = self.error(
            f"the JSON nests deeper than the limit of {MAX_NESTING} levels. Give a tool's results."
        )
        try:
            value, end = json.JSONDecoder(strict=False).raw_decode(self.content, start)
        except RecursionError:
            raise too_deep from None
        except ValueError as error:
            raise self.error(
                f"the JSON is cut off or damaged ({error}). Run the tool again, and have it "
                "write its JSON to a file of its own."
            ) from None
        if _too_deep(value):
            raise too_deep
        return value, end


def _too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_NESTING):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if type(child) in (dict, list)
        ]
    return bool(level)
