"""Reads one result file, whose format is detected unless it is named."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

from warpwatch.errors import WarpwatchError
from warpwatch.records import Run
from warpwatch.runners.readers.document import Document
from warpwatch.runners.readers.registry import (
    BUILT_IN,
    Reader,
    marked_readers,
    other_readers,
    reader_named,
)
from warpwatch.runners.readers.sections import sections

_CHECKERS = {
    "googletest": ("[==========] ",),
    "migraphx-accuracy": ("ED: MIGraphX ",),
    "migraphx-verify": ("MIGraphX verification passed", "Max diff: ", "Shape mismatch {"),
}
"""The readers of verdicts, with marks that no output of another tool has."""
_UNMARKED = ("aiter", "triton", "tritonbench", "table")
"""The readers that would take other tools' tables for their own."""


def read_file(path: Path | str, reader: str | Reader | None = None, unit: str | None = None) -> Run:
    """Read a result file. Without `reader`, its format is detected from its content.

    `unit` is for the cases to which the file gives none.
    """
    run = read_document(document := Document.from_file(Path(path)), reader)
    if len({side for side, _ in sections(document.start)}) > 1:
        run.notes.append(
            f"{document.source}: it has headings for both sides, and is read as one run. "
            "Give it alone to `warpwatch compare`."
        )
    if unit:
        for case in run.cases:
            case.unit = case.unit or unit
    return run


def read_document(document: Document, reader: str | Reader | None = None) -> Run:
    if isinstance(reader, str):
        reader = reader_named(reader)
    document.refuse_empty()
    try:
        if reader:
            run = reader.read(document)
        else:
            reader = _detect(document)
            run = _read_with_verdicts(document, reader)
            run.notes += _other_timings(document.ends, reader)
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        # Readers index into what the tool should have written, and leave the rest to this.
        raise document.error(
            f"the file is damaged, or its layout is not known ({type(error).__name__}: {error}). "
            "Check that it is whole, or name its format with --reader."
        ) from None
    # A run of our own may be empty, as when its build failed or its shard had no case.
    if not (run.cases or run.checks or reader is reader_named("warpwatch")):
        raise document.error("the file holds no results. Check that the benchmark ran to its end.")
    run.notes += document.notes
    return run


def _read_with_verdicts(document: Document, reader: Reader) -> Run:
    """A script often checks and then times, and the times must not hide what it found."""
    others = [
        other
        for name, marks in _CHECKERS.items()
        if any(mark in document for mark in marks)
        and reader not in (reader_named("warpwatch"), other := reader_named(name))
        and other.detect(document)
    ]
    run = reader.read(document)
    for each in (other.read(document) for other in others):
        run.checks += [check for check in each.checks if check.status != "unknown"]
        run.missing += each.missing
    return run


def _other_timings(document: Document, reader: Reader) -> Iterator[str]:
    """A samples table is what a script made of any output around it, so nothing is lost there."""
    if document.is_json or reader is reader_named("samples"):
        return
    for name in BUILT_IN:
        if name not in _UNMARKED and (other := reader_named(name)) is not reader:
            with suppress(WarpwatchError):
                if other.detect(document) and read_document(document, other).cases:
                    yield (
                        f"{document.source}: left out what {name} timed, since a file is read as "
                        "one tool's. Keep the outputs apart, or choose with --reader."
                    )


def _detect(document: Document) -> Reader:
    """A long log's ends are tried first, which spares it the search for every tool's marks."""
    ends = document.ends
    for reader in marked_readers() if ends is not document else ():
        if reader.detect(ends) and reader.detect(document):
            return reader
    is_json = document.is_json
    if is_json:
        document.refuse_large_json()
    # A tool's keys stand near the start of its JSON, and the middle holds only more results.
    untried = () if is_json and ends is not document else marked_readers()
    for reader in chain(untried, other_readers()):
        if reader.detect(document):
            return reader
    raise document.error(
        f"the {'JSON is of no known tool' if is_json else 'format is not known'}. Give --pattern "
        "a regular expression such as '(?P<case>\\S+): (?P<value>\\S+) (?P<unit>ms)'. A samples "
        "table needs a header with the columns case, value and unit, and any table needs rows, "
        "each on one line. `warpwatch read --help` lists the tools whose output can be read."
    )
