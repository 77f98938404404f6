"""Reads what one process of a command printed or wrote."""

import glob
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from warpwatch.errors import WarpwatchError
from warpwatch.records import Case, CaseKey, Run
from warpwatch.runners.command_suites.process import Finished
from warpwatch.runners.readers.document import Document
from warpwatch.runners.readers.files import read_document
from warpwatch.runners.readers.registry import Reader
from warpwatch.runners.readers.tools.pytest_benchmark import failed_tests

_SETTINGS = {
    f"--{name.replace('_', '-').removesuffix('s')}": f"the suite's {name}"
    for name in ("name_columns", "value_columns", "error_column", "unit", "reader", "pattern")
}
_OPTION = re.compile(rf"(?<!\w)'[^']*'|`[^`]*`|{'|'.join(_SETTINGS)}")
"""What is quoted, such as a case's name or a command, stays as it is."""


@dataclass
class Output:
    """What one process gave."""

    run: Run = field(default_factory=Run)
    problem: str = ""
    """Why the process as a whole is at fault."""
    log: str = ""
    stopped: bool = False
    unreadable: bool = False
    """It ended well, and the problem is that no results could be read."""
    completed: set[str] = field(default_factory=set)
    """Of a process that failed, the tool's names for the cases that it got through."""
    left_out: set[CaseKey] = field(default_factory=set)
    """The cases that it was told not to run."""
    asked: set[str] = field(default_factory=set)
    """The tool's names for those that its filter named."""

    @property
    def lacks_what_was_asked(self) -> bool:
        cases, checks = self.run.cases, self.run.checks
        return bool(self.asked - {case.name for case in cases} - {check.name for check in checks})


class ResultFiles:
    """The files that match a pattern and were written since this was made, so none is stale."""

    def __init__(self, folder: Path, pattern: str) -> None:
        self.pattern = pattern
        self._folder = folder
        self._before = self._versions()

    def written(self) -> list[Path]:
        return [path for path, now in self._versions().items() if self._before.get(path) != now]

    def _versions(self) -> dict[Path, tuple[int, int]]:
        names = glob.glob(self.pattern, root_dir=self._folder, recursive=True)  # noqa: PTH207
        paths = (self._folder / name for name in sorted(names))
        return {p: (p.stat().st_ino, p.stat().st_ctime_ns) for p in paths if p.is_file()}


def read_output(finished: Finished, files: ResultFiles | None, reader: Reader | None) -> Output:
    output = Output(log=finished.log(), stopped=finished.stopped)
    output.problem = finished.problem and f"the command {finished.problem}"
    try:
        whole = not finished.problem
        output.run = _read_files(files, reader, whole) if files else _read_streams(finished, reader)
        if finished.problem and files:
            _fail_as_printed(output.run, Document.from_file(finished.stdout))
    except WarpwatchError as error:
        output.unreadable = not output.problem
        output.problem = output.problem or _with_settings(str(error))
    output.run.notes = list(map(_with_settings, output.run.notes))
    if finished.problem:
        # A value with a caveat, such as a tuner's best so far, is what the failure left of it.
        output.run.cases = [case for case in output.run.cases if not (case.values and case.reason)]
        completed = output.run.cases or _cases_on_console(finished, files)
        output.completed = {case.name for case in completed}
    return output


def _with_settings(message: str) -> str:
    """Readers advise the options of `warpwatch read`. A suite has a setting for each."""
    return _OPTION.sub(lambda found: _SETTINGS.get(found[0], found[0]), message)


def _cases_on_console(finished: Finished, files: ResultFiles | None) -> list[Case]:
    """A crash spoils a result file, but the console still shows how far the tool came."""
    with suppress(WarpwatchError):
        return _read_streams(finished, None).cases if files else []
    return []


def _opened(path: Path, source: str, whole: bool) -> Document:
    """What a process that ended well wrote is not cut off, even if its last line has no end."""
    document = Document.from_file(path, source)
    if whole and document.ends_mid_line:
        return Document(source, document.content + "\n")
    return document


def _read_streams(finished: Finished, reader: Reader | None) -> Run:
    source = "the command's output"
    printed = _opened(finished.stdout, source, whole=not finished.problem)
    if not finished.stderr.stat().st_size:
        return read_document(printed, reader)
    # Verdicts often go to standard error. Mixed in from the start, it could break a table or JSON.
    with suppress(WarpwatchError):
        if (run := read_document(printed, reader)).cases:
            return run
    if not printed.ends_mid_line:
        errors = _opened(finished.stderr, source, whole=not finished.problem)
        printed = Document(source, printed.content + errors.content)
    return read_document(printed, reader)


def _read_files(files: ResultFiles, reader: Reader | None, whole: bool) -> Run:
    paths = files.written()
    if not paths:
        raise WarpwatchError(
            f"the command wrote no file that matches {Path(files.pattern).name}. "
            "Check the suite's results setting."
        )
    joined = Run()
    for path in paths:
        run = read_document(_opened(path, path.name, whole), reader)
        if re.search(r"[*?]", Path(files.pattern).name):
            for case in run.cases:
                case.suite = case.suite or path.stem
        joined.cases += run.cases
        joined.checks += run.checks
        joined.notes += run.notes
    return joined


def _fail_as_printed(run: Run, printed: Document) -> None:
    """pytest records the time of a test that then fails, and names it only on the console."""
    failed = failed_tests(printed)
    for case in run.cases:
        if case.name in failed:
            case.values, case.attempts, case.failures = [], 1, 1
            case.reason = failed[case.name]
