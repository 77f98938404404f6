"""Reading warpwatch.toml, and explaining what is wrong with it."""

import tomllib
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from warpwatch.errors import WarpwatchError
from warpwatch.settings.project import SUITE_KINDS, Settings

FILE_NAME = "warpwatch.toml"


def load_settings(path: Path) -> Settings:
    try:
        content = path.read_bytes()
    except FileNotFoundError:
        raise WarpwatchError(
            f"{path}: no such file. Run `warpwatch init` to write one, or name it with --config."
        ) from None
    except OSError as error:
        raise WarpwatchError(f"{path}: {error.strerror}. Check the path.") from None
    return parse_settings(content, str(path))


def parse_settings(content: bytes, source: str) -> Settings:
    """`source` names the file in errors."""
    try:
        document = tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise WarpwatchError(f"{source}: the file is not UTF-8. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise WarpwatchError(f"{source}: not valid TOML: {error}. Correct that line.") from None
    try:
        return Settings.model_validate(document)
    except ValidationError as error:
        mistakes = dict.fromkeys(_explain(mistake) for mistake in error.errors())
        raise WarpwatchError("\n".join(f"{source}: {mistake}" for mistake in mistakes)) from None


def _explain(mistake: ErrorDetails) -> str:
    *parents, key = mistake["loc"]
    place, given = _place(mistake["loc"]), mistake["input"]
    match mistake["type"]:
        case "extra_forbidden":
            return f"{place}: unknown key. {_advise_on_key(str(key), parents)}"
        case "missing":
            return f"{place}: this key is required. Add it."
        case "suite_kind" if isinstance(given, dict):
            typos = (_suggest(name, SUITE_KINDS, name) for name in given if name not in SUITE_KINDS)
            return f"{place}: {mistake['msg']}.{''.join(typos)}"
        case "list_type" if isinstance(given, dict):
            return f"{place}: write [[{key}]], with double brackets."
        case "model_type":
            return f"{place}: this must be a table. Write [{key}], and its keys below."
        case "literal_error":
            expected = mistake["ctx"]["expected"]
            suggestion = _suggest(str(given), expected.split("'")[1::2])
            return f"{place}: {given!r} is not one of {expected}.{suggestion}"
        case "value_error":
            return f"{place}: {str(mistake['ctx']['error']).rstrip('.')}."
        case _:
            return f"{place}: {mistake['msg'].replace('Input', 'the value')}, not {given!r}."


def _place(location: Iterable[str | int]) -> str:
    parts = (
        f" #{part + 1}" if isinstance(part, int) else f".{part}"
        for part in location
        if not str(part).startswith(("<", "["))
    )
    return "".join(parts).lstrip(".")


def _advise_on_key(key: str, parents: list[str | int]) -> str:
    tables: dict[str, set[str]] = {}
    schema = Settings.model_json_schema()
    for table, keys in _tables(schema, schema["$defs"], ""):
        tables.setdefault(table, set()).update(keys)
    here = _place(part for part in parents if isinstance(part, str))
    if key in tables.get(here, ()):
        return f"It belongs to another kind of {here}; remove it."
    if homes := [table for table, keys in tables.items() if key in keys]:
        return f"Move it {f'under [{homes[0]}]' if homes[0] else 'above the first table'}."
    known = sorted(tables.get(here, ()))
    return _suggest(key, known).strip() or f"The keys here are: {', '.join(known)}."


def _tables(node: Any, definitions: Any, path: str) -> Iterator[tuple[str, Iterable[str]]]:
    """Walk the JSON schema for every table's dotted name and keys."""
    if "$ref" in node:
        node = definitions[node["$ref"].rpartition("/")[2]]
    items = [node["items"]] if "items" in node else []
    for child in (*node.get("anyOf", ()), *node.get("oneOf", ()), *items):
        yield from _tables(child, definitions, path)
    if "properties" in node:
        yield path, node["properties"]
        for key, child in node["properties"].items():
            yield from _tables(child, definitions, f"{path}.{key}".lstrip("."))


def _suggest(word: str, choices: Iterable[str], instead_of: str = "") -> str:
    close = get_close_matches(word, list(choices), n=1)
    suffix = f" for {instead_of!r}" if instead_of else ""
    return f" Did you mean {close[0]!r}{suffix}?" if close else ""
