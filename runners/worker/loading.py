"""Turns a suite file, or a built-in suite, into its cases."""

from __future__ import annotations

import sys
import traceback
from functools import reduce
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from warpwatch import suite

from .protocol import Message


def load_suite(spec: Message) -> dict[tuple[str, int | None], suite._Declaration]:
    suite._declared.clear()
    if "builtin" in spec:
        module = "models" if spec["builtin"] == "models" else "sweeps"
        import_module(f"{__package__}.builtin.{module}").declare(spec)
    else:
        _run_file(Path(spec["python"]).absolute(), spec.get("source"))
    cases: dict[tuple[str, int | None], suite._Declaration] = {}
    for case in suite._declared:
        if cases.setdefault((case.name, case.batch), case) is not case:
            raise ValueError(f"two cases are named {case.name!r}; give one a name= of its own")
    if not cases:
        raise ValueError("the suite declares no case; decorate a function with @suite.case")
    return cases


def find_function(name: str) -> Any:
    """Import `module:function`."""
    module, _, attributes = name.partition(":")
    return reduce(getattr, attributes.split("."), import_module(module))


def print_user_traceback(error: Exception) -> None:
    """The worker's own frames at the top would tell the user nothing."""
    frame = error.__traceback__
    while frame and frame.tb_frame.f_globals.get("__package__") == __package__:
        frame = frame.tb_next
    traceback.print_exception(type(error), error, frame)


def _run_file(path: Path, source: str | None) -> None:
    """`source` stands in for the file's content, to list the cases of another version of it."""
    # Last on the path, since perf/attention.py often measures a module called attention.
    sys.path.append(str(path.parent))
    module = sys.modules["warpwatch_suite_file"] = ModuleType("warpwatch_suite_file")
    module.__file__ = str(path)
    code = compile(path.read_bytes() if source is None else source, path, "exec", dont_inherit=True)
    exec(code, vars(module))
