"""What the settings of a suite mean for its workers."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from warpwatch.runners.builds.sources.scripts import files_in
from warpwatch.runners.python_suites.imports import slow_imports
from warpwatch.runners.worker.libraries import MODEL_MODULES
from warpwatch.runners.worker.messages import BuiltinSpec, PythonSpec
from warpwatch.settings.command_suite import CommandSuiteSettings
from warpwatch.settings.python_suite import (
    BuiltinSuiteSettings,
    PythonSuiteSettings,
    ScriptSuiteSettings,
    StackSettings,
    WorkerSuiteSettings,
)

DeclaredSuite = BuiltinSuiteSettings | PythonSuiteSettings
WorkerSuite = DeclaredSuite | ScriptSuiteSettings

_STACK_KEYS = {"models": "model", "skinny_gemm": "gemm", "layernorm": "layernorm"}
_KERNEL_MODULES = ["torch", "triton"]


def spec_of(suite: DeclaredSuite, stack: StackSettings) -> PythonSpec | BuiltinSpec:
    if isinstance(suite, PythonSuiteSettings):
        return PythonSpec(suite.name, suite.python)
    own = suite.model_dump(include={"name", "builtin", "preset", "dtypes", "models", "checkpoints"})
    return BuiltinSpec(**own, stack=stack.model_dump())


def share_processes(
    suites: Sequence[WorkerSuite | CommandSuiteSettings],
) -> list[list[WorkerSuite]]:
    """Starting a process on a GPU takes seconds, so the built-in suites use the same ones."""
    groups: dict[object, list[WorkerSuite]] = {}
    for suite in (each for each in suites if not isinstance(each, CommandSuiteSettings)):
        builtin = isinstance(suite, BuiltinSuiteSettings)
        groups.setdefault(frozenset(suite.env.items()) if builtin else suite.name, []).append(suite)
    # The models go last, as their weights stay on the device.
    return [sorted(group, key=_is_models) for group in groups.values()]


def preloads(suites: Sequence[WorkerSuite], stack: StackSettings, folder: Path) -> list[str]:
    """The slow imports that a parent can do once for all of its children."""
    modules = []
    for suite in suites:
        if isinstance(suite, BuiltinSuiteSettings):
            modules += ["torch"] if unset_stack_key(suite, stack) else _KERNEL_MODULES
            modules += MODEL_MODULES if _is_models(suite) else []
        elif isinstance(suite, PythonSuiteSettings):
            modules += slow_imports([folder / suite.python], folder)
        else:
            modules += slow_imports([folder / name for name in files_in(folder, suite)], folder)
    return list(dict.fromkeys(modules))


def unset_stack_key(suite: WorkerSuite, stack: StackSettings) -> str | None:
    """The key of [stack] that would make a built-in suite run the user's code, if it is unset."""
    if isinstance(suite, BuiltinSuiteSettings) and not getattr(stack, _STACK_KEYS[suite.builtin]):
        return _STACK_KEYS[suite.builtin]
    return None


def autotunes(suite: WorkerSuite, stack: StackSettings) -> bool:
    return unset_stack_key(suite, stack) is None if suite.autotunes is None else suite.autotunes


def probes(suite: WorkerSuiteSettings, batch: int | None) -> Literal["all", "few"] | None:
    """Each probe of a model runs a second model as its reference."""
    if not _is_models(suite):
        return "all"
    return "few" if batch == 1 else None


def _is_models(suite: WorkerSuiteSettings) -> bool:
    return isinstance(suite, BuiltinSuiteSettings) and suite.builtin == "models"
