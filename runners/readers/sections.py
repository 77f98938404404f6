"""A text that gives one run under a heading such as Before, and another under After."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from warpwatch.records import SideName
from warpwatch.runners.readers.document import Document

_HEADING = re.compile(
    r"(?im)^[ #*_=>-]{0,20}(?:<summary>)?(?:on |with )?"
    r"(?:(?P<base>before|baseline|old|(?:main|master)(?= branch| ?[^\w +]|[ _]*$| [\da-f]{7})"
    r"|without this)"
    r"|(?:after|new|this(?: pr| branch| patch| change|(?=:|$))|pr|optimi[sz]ed)(?!.*revert))"
    r"(?:[ *_]+[^\s|,;*_]+){0,4}[ *_:=-]*(?:</summary>)?$"
)


def sections(document: Document) -> Iterator[tuple[SideName, Document]]:
    """What stands under each such heading."""
    for heading, following in pairwise([*_HEADING.finditer(document.content), None]):
        if heading:
            text = document.content[heading.end() : following.start() if following else None]
            yield "base" if heading["base"] else "head", replace(document, content=text)
