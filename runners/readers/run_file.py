"""warpwatch's own `base.json` and `head.json`."""

from warpwatch.records import Run
from warpwatch.runners.readers.document import Document


def detect(document: Document) -> bool:
    return document.has_json("format", "warpwatch-run")


def read(document: Document) -> Run:
    from warpwatch.runfile import load_run  # Pydantic is slow to import.

    return load_run(document.json, document.source)
