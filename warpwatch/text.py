"""A file's text, without what editors, terminals and CI systems add to it."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from warpwatch.errors import WarpwatchError

MAX_BYTES = 512 * 2**20
MAX_LOG_LINE = 20_000
"""A longer line of a log is a dump, not a result, and would make patterns slow."""

_BLOCK = 2**18
_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\([A-Z])")
_CLOCK = r"\d\d:\d\d:\d\d(?:[.,]\d+)?"
_DAY_AND_CLOCK = rf"(?:\d{{4}}-\d\d-\d\d[T ])?{_CLOCK}(?:Z|[+-]\d\d:?\d\d)?"
# GitHub Actions (also as `gh run view --log` prints it), GitLab and Jenkins.
_STAMP = re.compile(
    rf"\n(?:(?:[^\t\n]*+\t[^\t\n]*+\t)?\d{{4}}-\d\d-\d\dT{_CLOCK}Z(?: \d\d[OE]\+?)?"
    rf"|\[{_DAY_AND_CLOCK}\])(?: |(?<=\])(?=\n))"
)
# A table's first column can look like this, so it counts only in a file that starts with one.
_BARE_STAMP = re.compile(rf"\n{_DAY_AND_CLOCK}(?: |(?=\n))")
_MINUTES = re.compile(r":\d\d:\d\d")
_ARCHIVES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@dataclass
class Text:
    source: str
    """What to call the file in messages."""
    blocks: list[bytes]
    """Whole lines of UTF-8. One string would take four times the memory for a single emoji."""

    def __contains__(self, phrase: str) -> bool:
        wanted = phrase.encode()
        return any(wanted in block for block in self.blocks)

    @property
    def ends_mid_line(self) -> bool:
        return bool(self.blocks) and not self.blocks[-1].endswith(b"\n")

    def lines(self) -> Iterator[str]:
        """Each with its line end, which only the last one can lack."""
        for block in self.blocks:
            yield from io.StringIO(block.decode())

    def lines_with(self, *phrases: str) -> Iterator[str]:
        """The lines that hold any of the phrases. Quick, however long the rest of the log is."""
        pattern = re.compile("|".join(map(re.escape, phrases)))
        wanted = [phrase.encode() for phrase in phrases]
        for block in self.blocks:
            if any(phrase in block for phrase in wanted):
                lines = filter(pattern.search, io.StringIO(block.decode()))
                yield from (line for line in lines if len(line) <= MAX_LOG_LINE)

    def error(self, message: str) -> WarpwatchError:
        return WarpwatchError(f"{self.source}: {message}")


def read_text(path: Path, source: str | None = None) -> Text:
    """Read a file or a pipe, in UTF-8, UTF-16, UTF-32 or Windows-1252, gzipped or not."""
    source = source or str(path)
    try:
        if path.stat().st_size > MAX_BYTES:
            raise _too_large(source)
        with path.open("rb") as file:
            stream = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
            return decode(iter(lambda: stream.read(_BLOCK), b""), source)
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise WarpwatchError(f"{source}: the gzip file is damaged. Fetch it again.") from None
    except OSError as error:
        raise WarpwatchError(f"{source}: {error.strerror}. Give the path of a file.") from None


def decode(chunks: Iterable[bytes], source: str) -> Text:
    blocks = []
    stamp = None
    for block in _whole_lines(_decoded(chunks, source)):
        plain = "\n" + without_escapes(block).replace("\ufeff", "").replace("\0", "")
        if stamp is None:
            stamp = _BARE_STAMP if _starts_stamped(plain) else _STAMP
        if cleaned := (stamp.sub("\n", plain) if _has_clock(plain) else plain)[1:]:
            blocks.append(cleaned.encode())
    return Text(source, blocks)


def without_escapes(text: str) -> str:
    """Without the codes for a terminal, such as colours and links."""
    return _ESCAPES.sub("", text) if "\x1b" in text else text


def _has_clock(block: str) -> bool:
    return ":" in block and _MINUTES.search(block) is not None


def _starts_stamped(block: str) -> bool:
    match = _BARE_STAMP.match(block)
    return match is not None and match[0].endswith(" ") and not _STAMP.match(block)


def _decoded(chunks: Iterable[bytes], source: str) -> Iterator[str]:
    decoder, size = None, 0
    for chunk in chunks:
        size += len(chunk)
        if size > MAX_BYTES:
            raise _too_large(source)
        if decoder is None:
            encoding = _encoding(chunk, source)
            errors = "warpwatch-cp1252" if encoding == "utf-8" else "replace"
            characters = codecs.getincrementaldecoder(encoding)(errors)
            decoder = io.IncrementalNewlineDecoder(characters, translate=True)
        yield decoder.decode(chunk)
    if decoder:
        yield decoder.decode(b"", final=True)


def _whole_lines(pieces: Iterable[str]) -> Iterator[str]:
    pending: list[str] = []
    for piece in pieces:
        lines, end, rest = piece.rpartition("\n")
        if end:
            yield "".join([*pending, lines, end])
            pending.clear()
        pending.append(rest)
    if any(pending):
        yield "".join(pending)


def _encoding(start: bytes, source: str) -> str:
    if start.startswith(_ARCHIVES):
        raise WarpwatchError(
            f"{source}: this is a spreadsheet or a zip archive. Save it as CSV, or unpack it."
        )
    for encoding in ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be"):
        if start.startswith("\ufeff".encode(encoding)):
            return encoding
    # Without a byte order mark, UTF-16 shows in the zero half of each ASCII character.
    for encoding, halves in (("utf-16-le", start[1:200:2]), ("utf-16-be", start[:200:2])):
        if halves.count(0) > max(len(halves) / 2, start[:200].count(0) * 0.9):
            return encoding
    if start[:1024].count(0) > 1:
        raise WarpwatchError(f"{source}: this is not a text file. Give the tool's text output.")
    return "utf-8"


def _too_large(source: str) -> WarpwatchError:
    return WarpwatchError(
        f"{source}: the file is larger than the limit of {MAX_BYTES >> 20} MiB. "
        "Split it, or have the tool print less."
    )


def _as_windows_text(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("warpwatch-cp1252", _as_windows_text)
