"""The expressions that pick cases: `-k`, a rule's `match`, `/perf accept`.

Words join with `and`, `or`, `not` and parentheses. A word matches a case when its name or its
suite contains it, ignoring letter case, or when it is `batch=N`. A word with `*` or `?` must match
a whole name, suite or `suite/name`, and so must one in double quotes, which is taken literally.
"""

import json
import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import lru_cache

from warpwatch.errors import WarpwatchError

Selector = Callable[[str, str, int | None], bool]
"""Takes a case's suite, name and batch."""

MAX_NESTING = 50
_TOKEN = re.compile(r'[()]|"(?:[^"\\]|\\.)*"|[^\s()]+')


@lru_cache(maxsize=256)
def selector(expression: str) -> Selector:
    """Compile an expression. An empty one selects every case."""
    if not expression.strip():
        return lambda *_: True
    return _Parser(expression).parse()


def exactly(suite: str, name: str, batch: int | None) -> str:
    """An expression that selects just this case."""
    word = json.dumps(f"{suite}/{name}" if suite else name, ensure_ascii=False)
    return word if batch is None else f"{word} and batch={batch}"


class _Parser:
    def __init__(self, expression: str) -> None:
        self._expression = expression
        self._tokens = _TOKEN.findall(expression)[::-1]

    def parse(self) -> Selector:
        result = self._any(0)
        if self._tokens:
            raise self._error(f"expected 'and' or 'or' before {self._tokens[-1]!r}")
        return result

    def _any(self, depth: int) -> Selector:
        parts = [self._all(depth)]
        while self._take("or"):
            parts.append(self._all(depth))
        return lambda *case: any(part(*case) for part in parts)

    def _all(self, depth: int) -> Selector:
        parts = [self._one(depth)]
        while self._take("and"):
            parts.append(self._one(depth))
        return lambda *case: all(part(*case) for part in parts)

    def _one(self, depth: int) -> Selector:
        if depth > MAX_NESTING:
            raise self._error(f"it nests deeper than {MAX_NESTING} levels")
        if self._take("not"):
            negated = self._one(depth + 1)
            return lambda *case: not negated(*case)
        if self._take("("):
            inner = self._any(depth + 1)
            if not self._take(")"):
                raise self._error("a ')' is missing")
            return inner
        if not self._tokens or self._tokens[-1] in ("and", "or", ")"):
            raise self._error("a word is missing")
        return self._word(self._tokens.pop())

    def _word(self, word: str) -> Selector:
        if word.startswith('"'):
            try:
                literal = json.loads(word, strict=False)
            except ValueError:
                raise self._error(f"the quotes in {word} do not close") from None
            return lambda suite, name, _: literal in (name, suite, f"{suite}/{name}")
        lower = word.lower()
        if "*" in word or "?" in word:
            glob = lower.replace("[", "[[]")  # Brackets are part of many names.
            return lambda suite, name, _: any(
                fnmatchcase(text.lower(), glob) for text in (name, suite, f"{suite}/{name}")
            )
        return lambda suite, name, batch: (
            lower in f"{suite}/{name}".lower() or lower == f"batch={batch}"
        )

    def _take(self, token: str) -> bool:
        found = self._tokens[-1:] == [token]
        if found:
            self._tokens.pop()
        return found

    def _error(self, cause: str) -> WarpwatchError:
        return WarpwatchError(
            f"Cannot read the expression {self._expression!r}: {cause}. "
            "Write it like: bert and (fp16 or bf16) and not large"
        )
