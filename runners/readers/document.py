"""What a reader is given: a file's clean text, and the JSON in it."""

import json
import re
from functools import cached_property
from typing import Any

from warpwatch.text import Text

MAX_JSON_BYTES = 256 * 2**20
MAX_NESTING = 100

UNNAMED = (
    "migraphx-driver perf",
    "migraphx-driver time",
    "migraphx-driver verify",
    "accuracy_checker.py",
    "trtexec",
    "onnxruntime_perf_test",
    "result",
)
"""What readers call a result that the tool gives no name. File names differ between the sides."""

_JSON_START = re.compile(rb'\n[ \t]*+(?=(?:\[\s*+)?\{\s*+")')


class Document(Text):
    @cached_property
    def json(self) -> Any:
        """The first JSON object or list of objects, which may follow a banner, or None."""
        for index, block in enumerate(self.blocks):
            if b"{" in block and (match := _JSON_START.search(b"\n" + block)):
                return self._parse([block[match.end() - 1 :], *self.blocks[index + 1 :]])
        return None

    def has_json(self, *keys: str) -> bool:
        """Whether the text seems to be JSON with these keys, even if it is cut off."""
        return all(f'"{key}"' in self for key in keys)

    def _parse(self, blocks: list[bytes]) -> Any:
        if sum(map(len, blocks)) > MAX_JSON_BYTES:
            raise self.error(
                f"the JSON is larger than the limit of {MAX_JSON_BYTES >> 20} MiB. Split it."
            )
        too_deep = self.error(
            f"the JSON nests deeper than the limit of {MAX_NESTING} levels. Give a tool's results."
        )
        try:
            value, _ = json.JSONDecoder(strict=False).raw_decode(b"".join(blocks).decode())
        except RecursionError:
            raise too_deep from None
        except ValueError as error:
            raise self.error(
                f"the JSON is cut off or damaged ({error}). Run the tool again, and have it "
                "write its JSON to a file of its own."
            ) from None
        if _too_deep(value):
            raise too_deep
        return value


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
