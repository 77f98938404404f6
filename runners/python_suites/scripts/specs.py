"""What the settings of a script suite mean for its workers."""

from warpwatch.runners.builds.sources.scripts import files_in
from warpwatch.runners.measuring.bench import Bench
from warpwatch.runners.worker.messages import ScriptSpec
from warpwatch.settings.python_suite import ScriptSuiteSettings
from warpwatch.timer_names import KNOWN_TIMERS, OWN


def script_spec(suite: ScriptSuiteSettings, bench: Bench) -> ScriptSpec:
    folder = bench.sides.scratch / f"script-{bench.ledger.new_label()}"
    folder.mkdir()
    timers = {**dict.fromkeys(suite.timers, OWN), **KNOWN_TIMERS}
    harness = [*files_in(bench.sides.by_name[bench.playing[-1]].folder, suite), *suite.files]
    return ScriptSpec(suite.name, suite.arguments, timers, harness, str(folder))


def text_of(suite: ScriptSuiteSettings, bench: Bench) -> str:
    """The head's script and its helpers."""
    return "\n".join(files_in(bench.sides.by_name[bench.playing[-1]].folder, suite).values())


def base_versions(suite: ScriptSuiteSettings, bench: Bench) -> dict[str, str]:
    """The base's own text of each file of the benchmark that the head's has replaced."""
    sides = bench.sides
    if "base" not in bench.playing or suite.name not in sides.edited_suites:
        return {}
    present = files_in(sides.by_name["base"].folder, suite)
    originals = {name: (sides.original(name) or b"").decode(errors="replace") for name in present}
    return {name: text for name, text in originals.items() if text and text != present[name]}
