"""hipblaslt-bench."""

from warpwatch.runners.readers.blas import read
from warpwatch.runners.readers.document import Document

__all__ = ["detect", "read"]


def detect(document: Document) -> bool:
    return "hipblaslt-Gflops" in document or "hipblaslt-GB/s" in document
