"""Runs a script or a module as `python` would, in a view of the checkout."""

from __future__ import annotations

import ast
import os
import sys
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from traceback import extract_tb, walk_tb
from types import FrameType, ModuleType
from typing import Any

from .. import loading
from ..hooks import after_import
from ..messages import ScriptSpec
from .view import View

_STAND_IN = "_warpwatch_stand_in"
_DEFINITIONS = (ast.FunctionDef, ast.ClassDef)
_PYTEST_OPTIONS = (
    "--capture=no"  # A crash's last words must reach the log.
    " --assert=plain"  # Or it caches code under one view's paths.
    " --continue-on-collection-errors"  # A new benchmark may import what the base lacks.
)


def launch(spec: ScriptSpec, view: View, stand_in: Callable[[Any], Any]) -> str:
    """`stand_in` replaces a timer that the script defines itself. Returns where it called
    `sys.exit`, if it did."""
    _open_no_windows()
    os.environ["PYTEST_ADDOPTS"] = f"{os.environ.get('PYTEST_ADDOPTS', '')} {_PYTEST_OPTIONS}"
    view.enter()
    for name, text in spec.originals.items():
        Path(name).write_text(text)
        os.utime(name, (0, 0))  # Or its bytecode could pass for that of the head's version.
    main = ModuleType("__main__")
    if spec.arguments[0] == "-m":
        sys.path.insert(0, str(view.outside(Path.cwd())))
        sys.argv = spec.arguments[1:]
        path = view.inside(_find_module(sys.argv[0], main))
        sys.argv[0] = str(path)
        view.own(path)
    else:
        sys.argv = list(spec.arguments)
        path = view.inside(Path(sys.argv[0]).resolve())
        path = path / "__main__.py" if path.is_dir() else path
        view.own(path)
        sys.path.insert(0, str(path.parent))
    vars(main).update({"__file__": str(path), _STAND_IN: stand_in})
    vars(main)["__worker__"], sys.modules["__main__"] = sys.modules["__main__"], main
    tree = ast.parse(path.read_bytes(), str(path))
    _mark_own_timers(tree, [name for name in spec.timers if name.startswith("__main__:")])
    try:
        loading.execute(tree, path, main, spec.lenient)
    except ImportError as error:
        if "no known parent package" not in str(error) or spec.arguments[0] == "-m":
            raise
        given = spec.arguments[0]
        module = given.removesuffix(".py").replace("/", ".")
        line = f"-m pytest {given}" if path.name.startswith("test_") else f"-m {module}"
        raise ImportError(f'the script is part of a package; write script = "{line}"') from error
    except SystemExit as leaving:
        frames = [frame for frame, _ in walk_tb(leaving.__traceback__)]
        if refusal := _argparse_refusal(frames):
            advice = "write them after its path, in the suite's script"
            raise ValueError(f"the script refuses its arguments ({refusal}); {advice}") from None
        if leaving.code:
            raise
        last = [step for step in extract_tb(leaving.__traceback__) if step.line][-1]
        return f"`{last.line}` in {Path(last.filename).name}"
    return ""


def _argparse_refusal(frames: list[FrameType]) -> str:
    own = (frame for frame in frames if frame.f_globals.get("__name__") == "argparse")
    return next((f.f_locals["message"] for f in own if f.f_code.co_name == "error"), "")


def _find_module(name: str, main: ModuleType) -> Path:
    found = find_spec(name)
    if found and found.submodule_search_locations is not None:
        found = find_spec(f"{name}.__main__")
    if not (found and found.origin):
        raise ImportError(f"there is no module {name} to run; check the suite's script")
    main.__spec__, main.__package__ = found, found.parent
    return Path(found.origin)


def _mark_own_timers(tree: ast.Module, timers: list[str]) -> None:
    for name in (timer.partition(":")[2] for timer in timers):
        nodes: list[Any] = [tree]
        for part in name.split("."):
            inside = (each for node in nodes for each in ast.walk(node))
            nodes = [n for n in inside if isinstance(n, _DEFINITIONS) and n.name == part]
        if not nodes:
            raise ImportError(f"the script defines no function {name}, which timers names")
        for node in nodes:
            node.decorator_list.append(ast.copy_location(ast.Name(_STAND_IN, ast.Load()), node))


def _open_no_windows() -> None:
    """Nobody sees this process's plots, and drawing one takes longer than timing its cases."""
    os.environ["MPLBACKEND"] = "Agg"
    after_import("matplotlib", lambda matplotlib: matplotlib.use("Agg"))
    after_import("matplotlib.pyplot", lambda pyplot: setattr(pyplot, "show", _nothing))
    after_import("matplotlib.figure", lambda module: setattr(module.Figure, "savefig", _no_picture))


def _nothing(*_: Any, **__: Any) -> None:
    pass


def _no_picture(_: Any, target: Any = None, *__: Any, **___: Any) -> None:
    if isinstance(target, (str, os.PathLike)):
        Path(target).touch()
