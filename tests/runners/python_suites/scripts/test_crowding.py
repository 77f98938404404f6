"""Scripts whose cases do not fit in the device's memory eight times over."""

import pytest

from tests.runners.python_suites.library import kernels
from tests.runners.python_suites.scripts.project import by_name, project

MEMORY = """
    import fcntl, sys
    refused, held = [], []
    backends = next(each for name, each in sys.modules.items() if name.endswith("worker.backends"))
    backends.gpu.refused_allocations = refused.__len__

    def take(name):
        try:
            held.append(open(f"{os.environ['JOURNAL']}-{name}", "a"))
            fcntl.flock(held[-1], fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            return False
        return True

    def allocate(places):
        "Memory for so many processes, each of which keeps its share until it ends."
        if not (places in held or any(take(f"{places}-{n}") for n in range(places))):
            refused.append(places)
            raise MemoryError
        held.append(places)
"""
SKIPPING = """
    import contextlib, kernels
    from triton.testing import do_bench

    for name in kernels.ALL:
        with contextlib.suppress(MemoryError):
            kernels.allocate({places} if name == "second" else 99)
            do_bench(lambda: getattr(kernels, name)([1.0, 2.0]))
    do_bench(lambda: [2.0, 4.0])
"""
ALL = ["first", "second", "third"]


def cramped(names=ALL, **bodies):
    return kernels(f"{MEMORY}\n    ALL = {names}", **bodies)


def own_cases(report):
    return {name: verdict for name, verdict in by_name(report).items() if name.isalpha()}


@pytest.mark.parametrize("places", [1, 2])
def test_cases_that_crowd_each_other_out_take_turns(tmp_path, places):
    noisy = f"allocate({places}); return [v + random.SystemRandom().gauss(0, 1e-3) for v in x * 99]"

    report = project(tmp_path, SKIPPING.format(places=99), cramped(second=noisy)).run()

    assert own_cases(report) == dict.fromkeys(ALL, "unchanged")
    assert set(report.accuracy.values()) == {"passed"}
    assert "did not fit in memory" in report.rates


def test_where_only_a_pair_fits_a_rival_is_still_timed_once(tmp_path):
    script = f"    import kernels; kernels.allocate(2){SKIPPING.format(places=99)}"

    report = project(tmp_path, script, cramped(["first"])).run()

    processes = {case.get("rival", False): {*case["processes"]} for case in report.head["cases"]}
    assert (len(processes[True]), len(processes[False])) == (1, 4)


@pytest.mark.parametrize("ending", ["", "    assert not kernels.refused"], ids=["quiet", "failing"])
def test_a_script_that_skips_what_does_not_fit_loses_no_case_to_the_crowd(tmp_path, ending):
    report = project(tmp_path, SKIPPING.format(places=1) + ending, cramped()).run()

    assert own_cases(report) == dict.fromkeys(ALL, "unchanged")
    assert "failed" not in report.verdicts.values()


def test_a_case_that_never_fits_is_noted_and_cramps_no_other(tmp_path):
    library = project(tmp_path, SKIPPING.format(places=0), cramped())
    library.commit(cramped(["first", "second", "added", "third"], added="pass"))

    report = library.run()

    assert own_cases(report) == {"first": "unchanged", "added": "new", "third": "unchanged"}
    assert any(row.get("rival") for row in report.rows.values())
    assert "may have left cases out" in report.rates


def test_shards_share_out_every_case_though_only_one_is_short_of_memory(tmp_path):
    library = project(tmp_path, SKIPPING.format(places="int(kernels.os.environ['PLACES'])"))
    library.commit(cramped([*ALL, "fourth"], fourth="pass"))
    measured = []

    for shard, places in (("1/2", "1"), ("2/2", "99")):
        library.env["PLACES"] = places
        measured += own_cases(library.run("--base", "HEAD", "--shard", shard))

    assert sorted(measured) == sorted([*ALL, "fourth"])
