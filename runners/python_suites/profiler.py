"""Profiles a changed case in one process a side, after all timed work."""

import gzip
import json
import re
import zlib
from collections.abc import Sequence
from pathlib import Path

from warpwatch.profiles import Profile
from warpwatch.records import HOST, CaseKey
from warpwatch.runners.bench import Bench
from warpwatch.runners.python_suites.attempts import Attempt, Caller
from warpwatch.runners.python_suites.traces import parts_of
from warpwatch.runners.python_suites.trial import Subject
from warpwatch.runners.wave import Wave

TRACES = "traces"
"""The folder, within the results."""
LARGEST_TRACE = 256 << 20
KEPT_BYTES = 100 << 20
"""Of all traces, compressed. The report job refuses an artifact of 256 MiB."""
_NAME_WIDTH = 80


class Profiler:
    def __init__(self, bench: Bench, wave: Wave, out: Path) -> None:
        self._bench, self._wave, self._out = bench, wave, out

    def profile(self, subject: Subject, figure: str, attempts: Sequence[Attempt]) -> None:
        """A failure here costs the explanation, never the verdict."""
        assert subject.blocks
        caller = Caller(attempts, subject.suite.timeout, self._wave, self._bench.ledger)
        caller.together(attempts, "load_profiler", lambda _: {})
        subject.set_up(caller)
        subject.call_first(caller, attempts, lambda _: {"reference": None, "list_files": False})
        request = {
            "cold": any(f == figure and cache == "cold" for f, _, cache in subject.blocks.figures),
            # Recording Python's functions takes time, and a graph replays none of them.
            "with_python": figure == HOST or subject.blocks.timer != "graph",
        }
        caller.in_turn(attempts, "profile", lambda _: request)
        caller.together(attempts, "save_trace", lambda each: {"path": str(self._raw_trace(each))})
        for attempt in attempts:
            if problem := self._collect(subject.key, attempt):
                self._bench.ledger.note(
                    f"The {attempt.worker.side} could not be profiled, so a change is left "
                    f"unexplained: {problem}"
                )

    def _collect(self, key: CaseKey, attempt: Attempt) -> str:
        """Returns what went wrong, if anything did."""
        if not attempt.going:
            return attempt.failure.reason if attempt.failure else "it did not run the case"
        side, raw = attempt.worker.side, self._raw_trace(attempt)
        try:
            if raw.stat().st_size > LARGEST_TRACE:
                return f"its trace is over {LARGEST_TRACE >> 20} MiB"
            content = raw.read_bytes()
            trace = json.loads(content.decode(errors="replace"), strict=False)
            parts = parts_of(trace, str(self._bench.sides.by_name[side].root))
            kept = self._keep(f"{TRACES}/{_file_stem(key)}-{side}.json.gz", content)
        except (OSError, ValueError, LookupError, TypeError) as error:
            return f"its trace is unusable ({error})"
        finally:
            raw.unlink(missing_ok=True)
        self._bench.ledger.add_profile(side, key, Profile(parts, kept))
        return ""

    def _keep(self, name: str, content: bytes) -> str:
        path = self._out / name
        path.parent.mkdir(exist_ok=True)
        if sum(file.stat().st_size for file in path.parent.iterdir()) > KEPT_BYTES:
            return ""
        path.write_bytes(gzip.compress(content, compresslevel=3))
        return name

    def _raw_trace(self, attempt: Attempt) -> Path:
        return self._bench.sides.scratch / f"trace-{attempt.worker.label}.json"


def clear_traces(out: Path) -> None:
    """An earlier run's would pass for this one's."""
    for side in ("base", "head"):
        for old in (out / TRACES).glob(f"*-{side}.json.gz"):
            old.unlink()


def _file_stem(key: CaseKey) -> str:
    """Safe on every system. A checksum keeps apart the names that lose characters."""
    whole = f"{key.suite}.{key.name}" + ("" if key.batch is None else f".batch{key.batch}")
    safe = re.sub(r"[^A-Za-z0-9._-]+", "_", whole)[:_NAME_WIDTH].strip("._-")
    return safe if safe == whole else f"{safe}_{zlib.crc32(whole.encode()):08x}"
