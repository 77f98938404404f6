"""The rows of a tool's CSV or Markdown table, wherever in its output they stand."""

from collections.abc import Iterator, Sequence

from warpwatch.runners.readers.document import Document
from warpwatch.tables import split_row


def rows_under(document: Document, names: Sequence[str]) -> Iterator[dict[str, str]]:
    """The whole rows under each header with these columns. A repeated name keeps its first cell.

    A last line without a line end loses its last cell, which may have lost digits.
    """
    header: list[str] = []
    delimiter = ","
    for line in document.lines():
        if all(name in line for name in names):
            mark = "|" if line.lstrip().startswith("|") else ","
            if set(names) <= set(cells := split_row(line, mark)):
                header, delimiter = cells, mark
                continue
        if header and delimiter in line and len(cells := split_row(line, delimiter)) == len(header):
            if not line.endswith(("\n", "|", '"')) or line.endswith(',"'):
                cells[-1] = ""
            if not all(cell and not cell.strip(":-") for cell in cells):
                yield dict(zip(reversed(header), reversed(cells), strict=True))
