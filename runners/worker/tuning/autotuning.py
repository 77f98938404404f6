"""Triton's autotuner, with each tuning made once and on an idle device.

Only the timing of configurations is replaced, so a library's own subclass chooses as it did.
"""

from __future__ import annotations

import json
import math
import os
import sys
from functools import partial
from pathlib import Path
from typing import Any

from ..backends import gpu
from ..protocol import STORE, TURNS, WAVE
from .compiling import compile_together
from .fingerprints import fingerprint
from .turns import device_alone, turn_at

TIE = 1.03
"""Configurations this close are tied, and both sides then take the same one."""
_CHOICES = ("configs", "keys", "key_idx", "early_config_prune", "perf_model")
"""Before Triton 3.2, `key_idx` stands for `keys`."""
_QUICK = {"warmup": 3, "rep": 12}
"""Milliseconds for each configuration, where the library leaves that to Triton's 125."""


def share_tunings(autotuner: Any) -> None:
    """`autotuner` is the module `triton.runtime.autotuner`."""
    tuner_class: Any = getattr(autotuner, "Autotuner", None)
    if not (hasattr(tuner_class, "prune_configs") and hasattr(tuner_class, "_bench")):
        return  # An unknown kind, which tunes in each process.
    prune, bench = tuner_class.prune_configs, tuner_class._bench

    def prune_configs(tuner: Any, *args: Any, **kwargs: Any) -> Any:
        tuner._candidates, tuner._times = list(prune(tuner, *args, **kwargs)), None
        return tuner._candidates

    def _bench(tuner: Any, *args: Any, config: Any, **meta: Any) -> Any:
        places = [n for n, each in enumerate(getattr(tuner, "_candidates", ())) if each is config]
        if not places:
            with device_alone():
                return bench(tuner, *args, config=config, **meta)
        tuner._times = tuner._times or _times(tuner, partial(bench, tuner), args, meta)
        return tuner._times[places[0]]

    def check_disk_cache(tuner: Any, key: Any, configs: Any, tune: Any) -> bool:
        tune()  # Triton's own stored tunings ignore heuristics, and would outlive a suspicion.
        return False

    tuner_class.prune_configs, tuner_class._bench = prune_configs, _bench
    tuner_class.check_disk_cache = check_disk_cache


def _times(tuner: Any, bench: Any, args: tuple[Any, ...], meta: dict[str, Any]) -> list[Any]:
    """The quantiles of each candidate's time, from the store if they are there."""
    configs, turns, wave = tuner._candidates, Path(os.environ[TURNS]), os.environ[WAVE]
    given = {name: value for name, value in meta.items() if name != "grid"}
    task = fingerprint(_name_of(tuner), args, given, wave)
    choices = [configs, *(getattr(tuner, name, None) for name in _CHOICES)]
    key = fingerprint(tuner.fn, choices, args, given, _toolchain())
    sides = turns / "used" / key
    if wave == "0":
        (sides / fingerprint(sys.prefix)).mkdir(parents=True, exist_ok=True)
    # A later wave doubts the first one's tuning, unless both sides had the same.
    doubted = wave != "0" and len([*sides.glob("*")]) < 2
    folder = turns / wave if doubted else Path(os.environ[STORE])
    file = folder / "tunings" / f"{key}.json"
    with turn_at(key):
        if not file.exists():
            file.parent.mkdir(parents=True, exist_ok=True)
            draft = file.with_suffix(f".{turns.parent.name}")
            draft.write_text(json.dumps(_measure(tuner, bench, args, meta)))
            draft.replace(file)
    return _with_ties_settled(json.loads(file.read_text()), list(map(str, configs)), task)


def _name_of(kernel: Any) -> str:
    return _name_of(kernel.fn) if hasattr(kernel, "fn") else getattr(kernel, "__name__", "")


def _measure(tuner: Any, bench: Any, args: tuple[Any, ...], meta: dict[str, Any]) -> list[Any]:
    configs = tuner._candidates
    if hasattr(configs[0], "all_kwargs") and "triton.compiler" in sys.modules:
        compile_together([partial(_compile, tuner, config, args, meta) for config in configs])
    if getattr(tuner, "_do_bench", ...) is None:
        tuner.do_bench = partial(tuner.do_bench, **_QUICK)
    with device_alone():
        return [bench(*args, config=config, **meta) for config in configs]


def _compile(tuner: Any, config: Any, args: tuple[Any, ...], meta: dict[str, Any]) -> None:
    options = {**meta, **config.all_kwargs()}
    if config.pre_hook:  # It may set a descriptor's block, which is part of the kernel's type.
        config.pre_hook({**tuner.nargs, **options})
    tuner.fn.run(*args, **{**options, "warmup": True})


def _with_ties_settled(times: list[Any], names: list[str], task: str) -> list[Any]:
    """The first side to choose notes its winner, which the other takes if it is as good."""
    medians = [time[0] if isinstance(time, list) else time for time in times]
    best, noted = min(medians), Path(os.environ[TURNS], f"{task}.winner")
    with turn_at(task):
        if not noted.exists():
            noted.write_text(names[medians.index(best)])
        winner = noted.read_text()
    place = names.index(winner) if winner in names else medians.index(best)
    if medians[place] <= TIE * best < math.inf:
        lead = math.nextafter(best, 0)
        times[place] = [lead, *times[place][1:]] if isinstance(times[place], list) else lead
    return times


def _toolchain() -> list[Any]:
    modules: Any = sys.modules
    homes = (modules.get("triton.runtime.cache"), modules.get("triton.compiler.compiler"))
    compiler = [home.triton_key() for home in homes if hasattr(home, "triton_key")]
    settings = {name: value for name, value in os.environ.items() if name.startswith("TRITON_")}
    settings.pop("TRITON_CACHE_DIR", None)
    return [compiler, sorted(settings.items()), gpu.model(), os.environ[STORE]]
