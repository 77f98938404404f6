"""The slow imports that a file leads to, found by reading. None of the project's code is run."""

import ast
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

_WORTH_A_FORK = {"torch", "triton", "transformers", "accelerate", "peft", "timm", "torchvision"}
_FORKABLE = _WORTH_A_FORK | {"einops", "matplotlib", "numpy", "pandas", "scipy", "seaborn", "sympy"}
_SETS_VARIABLES = re.compile(r"environ(\[[^]]*\] *=[^=]|\.setdefault|\.update| \|=)|putenv")
_IMPORTED_BY_NAME = re.compile(r"import\w*\('([\w.]+)'")
_IMPORTED_ON_USE = {
    "perf_report": ["pandas", "matplotlib.pyplot"],
    "torch.compile": ["torch._inductor.compile_fx"],
}
_RUNS_BACKWARD = re.compile(rb"\.backward\(|autograd\.grad\(")
_LEAD_TO_DYNAMO = ("transformers", "torch.distributed.tensor")
_MOST_FILES = 2_000


def slow_imports(files: Sequence[Path], folder: Path) -> list[str]:
    """Modules, and `module:name` for what is imported from one. `folder` is the project's."""
    files = [file for file in files if file.is_file()]
    texts = [file.read_text(errors="replace") for file in files]
    if any(_SETS_VARIABLES.search(text.partition("\ndef ")[0]) for text in texts):
        return []  # It may need to set them before its imports.
    text = "".join(texts)
    roots = [*{file.parent: None for file in files}, folder, folder / "src", folder / "python"]
    waiting, seen, found = [*files], set(files), []
    for file in waiting:
        for module, name, level in _imports(file, anywhere=file in files):
            places = [file.parents[level - 1]] if 0 < level <= len(file.parents) else roots
            own = [path for place in places for path in _files_of(place, f"{module}.{name}")]
            package = module.partition(".")[0]
            if package == "torch" and not level:
                own = []  # It is too slow to import in each process, even where it is the project.
            if not own and not level and package in _FORKABLE:
                found.append(f"{module}:{name}" if name else module)
            waiting += [path for path in own if path not in seen and len(seen) < _MOST_FILES]
            seen.update(own)
    if _WORTH_A_FORK.isdisjoint(re.split(r"[.:]", each)[0] for each in found):
        return []
    later = [
        module for sign, modules in _IMPORTED_ON_USE.items() if sign in text for module in modules
    ]
    if any(each.startswith(_LEAD_TO_DYNAMO) for each in found):
        later.append("torch._dynamo")
    usual = [name for name in ("torch", "triton") if not any(_has(root, name) for root in roots)]
    return list(dict.fromkeys([*usual, *found, *later]))


def _has(place: Path, module: str) -> bool:
    return any(_files_of(place, module))


def _imports(file: Path, anywhere: bool) -> Iterator[tuple[str, str, int]]:
    """A library's functions may never be called, but a benchmark's are."""
    nodes: list[ast.AST] = []
    with suppress(SyntaxError, ValueError, OSError), warnings.catch_warnings(action="ignore"):
        source = file.read_bytes()
        if b"\n@torch.compile" in source:
            yield from ((module, "", 0) for module in _IMPORTED_ON_USE["torch.compile"])
        if b"torch" in source and _RUNS_BACKWARD.search(source):  # Often in a library's helper.
            yield "torch.fx.experimental.symbolic_shapes", "", 0
        nodes += ast.parse(source if anywhere or file.stem == "__init__" else _opening(source)).body
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from ((alias.name, "", 0) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            names = (alias.name.strip("*") for alias in node.names)
            yield from ((node.module or "", name, node.level) for name in names)
        elif isinstance(node, ast.Assign) and (name := _IMPORTED_BY_NAME.search(ast.unparse(node))):
            yield name[1], "", 0
        elif anywhere or isinstance(node, ast.Try):
            nodes += ast.iter_child_nodes(node)
        elif isinstance(node, ast.If) and "TYPE_CHECKING" not in ast.unparse(node.test):
            nodes += node.body


def _opening(source: bytes) -> bytes:
    """Up to the first definition after the last import. Parsing the rest would take seconds."""
    last = max((m.end() for m in re.finditer(rb"(?m)^(?:from|import) ", source)), default=0)
    end = re.compile(rb"(?m)^(?:@|def |class )").search(source, last)
    return source[: end.start()] if end else source


def _files_of(place: Path, dotted: str) -> Iterator[Path]:
    """Those that importing it runs: each package on the way, and the module."""
    for part in filter(None, dotted.split(".")):
        place = place / part
        yield from (f for f in (place / "__init__.py", place.with_suffix(".py")) if f.is_file())
        if not place.is_dir():
            return
