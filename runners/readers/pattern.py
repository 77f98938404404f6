"""Any other tool: a regular expression with named groups, from warpwatch.toml."""

import re
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace

from warpwatch.numerals import parse_count
from warpwatch.records import Run
from warpwatch.runners.readers.accuracy_columns import AccuracyColumns, accuracy_columns
from warpwatch.runners.readers.document import Document
from warpwatch.runners.readers.headings import HEADING_LINES, Heading, titles_of
from warpwatch.runners.readers.reported_checks import status_of
from warpwatch.runners.readers.results import Results, metric
from warpwatch.text import MAX_LOG_LINE

_MEANINGFUL = ("case", "value", "unit", "batch", "status", "solution")
_SHOWN = 10
"""Of the lines that match, and of those that do not."""


class PatternReader:
    """Groups with other names than those of `_MEANINGFUL` become metrics."""

    def __init__(self, pattern: str) -> None:
        self._pattern = re.compile(pattern)
        self.tell: Callable[[str], None] | None = None
        """Is given an account of the lines, for someone who is trying the pattern out."""

    def read(self, document: Document) -> Run:
        if self.tell:
            for line in self._account(document):
                self.tell(line)
        matches = self._matches(document)
        if not matches:
            raise document.error(
                "no line matches the pattern. Try it on the log with `warpwatch read --pattern`."
            )
        titles = [title for title in self._pattern.groupindex if title not in _MEANINGFUL]
        has_status = "status" in self._pattern.groupindex
        advice = "Name the error's group `error`"
        accuracy = accuracy_columns(document, titles, has_status, "error", advice)
        numbers = {
            title: document.numbers([groups.get(title, "nan") for groups in matches])
            for title in ("value", *accuracy.titles)
        }
        results = Results(document, repeats=True)
        results.notes += accuracy.notes
        for row, groups in enumerate(matches):
            _enter(results, groups, {title: each[row] for title, each in numbers.items()}, accuracy)
        return results.run()

    def _account(self, document: Document) -> Iterator[str]:
        """Which lines match and with what groups, and which do not although they hold a number."""
        matched: list[str] = []
        missed: list[str] = []
        count = total = 0
        for total, line in enumerate(document.lines(), start=1):
            found, text = self._groups(line), line.rstrip()
            count += bool(found)
            if found and count <= _SHOWN:
                matched.append(f"{total:>6}: {text}")
                matched += (f"{'':8}{', '.join(f'{k}={v!r}' for k, v in g.items())}" for g in found)
            elif not found and len(missed) < _SHOWN and re.search(r"\d", text):
                missed.append(f"{total:>6}: {text}" + ("" if "\n" in line else " (no line end)"))
        first = f" The first {_SHOWN}:" if count > _SHOWN else ""
        yield f"{document.source}: the pattern matches {count} of {total} lines.{first}"
        yield from matched
        yield from ["Lines with numbers that it does not match:", *missed] if missed else ()

    def _matches(self, document: Document) -> list[dict[str, str]]:
        rows: list[tuple[dict[str, str], Heading]] = []
        heading: Heading = ()
        above: deque[str] = deque(maxlen=HEADING_LINES)
        for line in document.lines():
            if found := self._groups(line):
                heading = tuple(above) or heading
                above.clear()
                rows += ((groups, heading) for groups in found)
            elif not line.isspace():
                above.appendleft(line[:MAX_LOG_LINE])
        titles = titles_of([((g.get("case"), g.get("batch")), heading) for g, heading in rows])
        for (groups, _), title in zip(rows, titles, strict=True):
            if title:
                groups["case"] = "/".join(filter(None, (title, groups.get("case"))))
        return [groups for groups, _ in rows]

    def _groups(self, line: str) -> list[dict[str, str]]:
        if len(line) > MAX_LOG_LINE:
            return []
        found = []
        for match in self._pattern.finditer(line.removesuffix("\n")):
            groups = {k: v.strip() for k, v in match.groupdict().items() if v is not None}
            cut = any(match.end(name) == len(line) for name in groups.keys() & {"value", "error"})
            if not cut and groups.keys() & {"value", "status", "error"}:
                found.append(groups)
        return found


def _enter(
    results: Results, groups: dict[str, str], numbers: dict[str, float], accuracy: AccuracyColumns
) -> None:
    name, batch = groups.get("case") or "result", parse_count(groups.get("batch", ""))
    metrics = {key: metric(text) for key, text in groups.items() if key not in _MEANINGFUL}
    status, reason = said = status_of(groups.get("status", "ok"), accuracy.document.statuses)
    if attempt := accuracy.check(name, groups, numbers, said if "status" in groups else None):
        check = results.enter(replace(attempt, batch=batch))
        check.metrics = check.metrics or metrics
    if "value" not in groups:
        return
    if status == "failed":
        results.fail(name, reason, metrics, batch)
    elif status == "skipped":
        results.skip(name, reason, batch)
    else:
        case = results.add(name, [numbers["value"]], groups.get("unit", ""), metrics, batch)
        case.solution = groups.get("solution")
