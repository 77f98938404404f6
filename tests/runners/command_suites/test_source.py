import shutil
import time
from collections import Counter

import pytest

from warpwatch.errors import WarpwatchError
from warpwatch.profiles import Part
from warpwatch.runners.command_suites import process
from warpwatch.runners.command_suites.line import MAX_HANGS
from warpwatch.runners.command_suites.source import MAX_REPEATS
from warpwatch.runners.devices.watch import ClaimedDevice
from warpwatch.runners.jobs.shards import Shard

BENCH = 'command = "sh bench.sh"\n'


@pytest.fixture(autouse=True)
def quiet_device(monkeypatch):
    """These commands print fixed numbers, so the machine's load must not repeat a round."""
    monkeypatch.setattr(ClaimedDevice, "disturbance", lambda *_: None)


@pytest.fixture
def clock(tmp_path, monkeypatch):
    """A command can let a minute pass at once, with `echo >> "$MINUTES"`."""
    minutes, real = tmp_path / "minutes", time.monotonic
    minutes.touch()
    monkeypatch.setenv("MINUTES", str(minutes))
    monkeypatch.setattr(time, "monotonic", lambda: real() + 60 * minutes.stat().st_size)


def bench(side, *rows, then=""):
    table = "\\n".join(["case,value,unit", *rows])
    return {"bench.sh": f'echo {side} "$@" >> "$CALLS"\nprintf "{table}\\n"\n{then}\n'}


def test_sides_take_turns_and_each_pair_shares_a_round(job):
    job.commit(BENCH, bench("base", "a,1,ms", "a,1,ms"), bench("head", "a,1,ms", "a,1,ms")).run()
    pairs = Counter(zip(job.calls[:8:2], job.calls[1:8:2], strict=True))
    assert pairs == {("base", "head"): 2, ("head", "base"): 2}
    [base], [head] = job.base.cases, job.head.cases
    assert base.rounds == head.rounds
    assert set(Counter(base.processes).values()) == {2}
    assert job.verdicts == {"a": "unchanged"}
    assert len(list(job.logs.glob("s/*.out.log"))) == len(job.calls)


def test_only_the_case_in_doubt_is_measured_again_and_under_each_sides_own_name(job):
    suite = BENCH + 'filter = "--only {names}"'
    sides = bench("base", "old a,1,ms", "b,1,ms"), bench("head", "a,2,ms", "b,1,ms")
    job.commit(suite, *sides, top='[aliases]\n"old a" = "a"').run()
    assert job.verdicts == {"a": "slower", "b": "unchanged"}
    assert job.rows["a"].confirmed
    assert set(job.calls[8:]) == {"base --only old a", "head --only a"}
    assert set(job.rows["b"].head.waves) == {0}


def test_a_keyword_narrows_the_command_once_its_names_are_known(job):
    rows = "a,1,ms", "b,1,ms"
    job.commit(BENCH + 'filter = "--only {names}"', bench("base", *rows), bench("head", *rows))
    assert job.run(keyword='"s/b"').verdicts == {"b": "unchanged"}
    assert Counter(job.calls) == {"base": 1, "head": 1, "base --only b": 3, "head --only b": 3}
    assert set(job.run(keyword="s").calls) == {"base", "head"}


def test_a_crash_costs_only_the_cases_that_it_kept_from_being_printed(job):
    crash = bench("head", "a,1,ms", then="echo out of memory >&2; kill -SEGV $$")
    job.commit(BENCH, bench("base", "a,1,ms", "b,1,ms"), crash).run()
    assert job.verdicts == {"a": "unchanged", "b": "failed"}
    assert "SIGSEGV" in job.rows["b"].head.reason
    assert "out of memory" in job.rows["b"].head.log
    assert job.comparison.exit_status == 1


@pytest.mark.parametrize(("rows", "failed"), [(["a,1,ms"], "a"), (["a,1,ms", "b,1,ms"], "s")])
def test_a_bad_exit_status_after_whole_output_is_still_a_failure(job, rows, failed):
    job.commit(BENCH, bench("base", *rows), bench("head", *rows, then="exit 3")).run()
    assert job.verdicts[failed] == "failed"
    assert job.comparison.exit_status == 1


def test_a_case_that_the_head_no_longer_prints_is_removed(job):
    job.commit(BENCH, bench("base", "a,1,ms", "b,1,ms"), bench("head", "a,1,ms", "c,1,ms")).run()
    assert job.verdicts == {"a": "unchanged", "b": "removed", "c": "new"}


def test_unreadable_output_fails_with_the_readers_message(job):
    job.commit(BENCH, bench("base", "a,1,ms"), {"bench.sh": "echo hello"}).run()
    assert job.verdicts == {"a": "failed"}
    assert "the format is not known" in job.rows["a"].head.reason


def test_output_of_a_process_that_ended_well_needs_no_last_line_end(job):
    job.commit(BENCH, {"bench.sh": "printf 'case,unit,value\\na,ms,12'"}, {"a": "b"}).run()
    assert job.rows["a"].head_value == pytest.approx(12)


def test_a_command_that_works_on_neither_side_is_one_failed_row(job):
    job.commit('command = "no-such-program"', {}, {"a": "b"}).run()
    assert job.verdicts == {"s": "failed"}
    assert "command not found" in job.rows["s"].head.reason
    assert job.comparison.exit_status == 3


def test_a_hang_is_waited_for_once_a_wave(job):
    hang = {"bench.sh": 'echo head >> "$CALLS"; sleep 600'}
    job.commit(BENCH + "timeout = 2", bench("base", "a,1,ms"), hang).run()
    assert 1 <= job.calls.count("head") <= MAX_HANGS
    assert (job.verdicts, job.comparison.exit_status) == ({"a": "failed"}, 1)
    assert "timed out after 2 s" in job.rows["a"].head.reason


def test_endless_output_is_stopped_and_its_log_shortened(job, monkeypatch):
    monkeypatch.setattr(process, "MAX_BYTES", 2**20)
    monkeypatch.setattr(process, "KEPT_LOG_BYTES", 1000)
    flood = {"bench.sh": "while :; do head -c 500000 /dev/zero | tr '\\0' x; sleep 0.05; done"}
    job.commit(BENCH, bench("base", "a,1,ms"), flood).run()
    assert "printed more than 1 MiB" in job.rows["a"].head.reason
    assert max(path.stat().st_size for path in job.logs.glob("s/*")) < 1100


def test_disturbed_rounds_are_measured_again_but_not_for_ever(job, monkeypatch):
    monkeypatch.setattr(ClaimedDevice, "disturbance", lambda *_: "a neighbour")
    job.commit(BENCH, bench("base", "a,1,ms"), bench("head", "a,1,ms")).run()
    assert (job.calls.count("head"), len(job.head.cases[0].values)) == (4 + MAX_REPEATS, 4)


def test_a_side_that_does_not_build_is_not_run(job):
    sides = bench("base", "a,1,ms") | {"make.sh": "true"}, {"make.sh": "false"}
    job.commit(BENCH, *sides, top='[build]\ncommand = "sh make.sh"').run()
    assert set(job.calls) == {"base"}
    assert job.comparison.exit_status == 1


def test_a_program_from_the_users_working_tree_is_refused(job):
    program = job.repo.path / "sleep"
    shutil.copy(shutil.which("sleep"), program)
    job.commit(f'command = "{program} 2"', {}, {"a": "b"})
    with pytest.raises(WarpwatchError, match="not of its own checkout"):
        job.run()


def test_units_that_differ_between_processes_are_converted(job):
    script = 'echo x >> "$CALLS"; echo case,value,unit\n'
    script += '[ $(wc -l < "$CALLS") -gt 2 ] && echo a,1,us || echo a,1000,ns'
    job.commit(BENCH, {"bench.sh": script}, {"a": "b"}).run()
    assert job.head.cases[0].values == pytest.approx([1000] * 4)


def test_a_profile_is_each_operators_median_over_a_sides_processes(job):
    script = """
        echo >> runs
        case $(wc -l < runs) in 1) gemm=90;; 2) gemm=1;; *) gemm=%d;; esac
        printf "Summary:\\ngemm: ${gemm}ms / 2 = 1ms, 99%%%%\\n\\nBatch size: 8\\nRate: 5/sec\\n"
    """
    job.commit(BENCH, {"bench.sh": script % 3}, {"bench.sh": script % 6}).run()
    [base], [head] = job.base.cases, job.head.cases
    assert base.profile.parts == [Part("gemm", "operator", 0.003, 2)]
    assert head.profile.parts == [Part("gemm", "operator", 0.006, 2)]
    assert head.items == 8


SWEEP = """
    command = "sh bench.sh {m} {k} {dtype}"
    sizes = ["Range: [[8], [8], [1], [16, 16, 48]]"]
    params = { dtype = ["it's"] }
    pattern = 'took (?P<value>[0-9.]+)(?P<unit>us)'
    env = { SCALE = "{m}" }
"""
SWEPT = 'echo "$@" >> "$CALLS"; echo "took $(( $2 * SCALE ))us"\n'


def test_parameters_expand_into_cases_that_fail_alone(job):
    job.commit(SWEEP, {"bench.sh": SWEPT}, {"bench.sh": f"[ $2 != 32 ] || exit 1; {SWEPT}"}).run()
    assert job.verdicts == {
        "8x8x1x16 it's": "unchanged",
        "8x8x1x32 it's": "failed",
        "8x8x1x48 it's": "unchanged",
    }
    assert job.rows["8x8x1x48 it's"].head_value == pytest.approx(384)


def test_a_keyword_or_a_shard_runs_only_its_own_commands(job):
    job.commit(SWEEP, {"bench.sh": SWEPT}, {"a": "b"})
    assert set(job.run(keyword="x48").calls) == {"8 48 it's"}
    first, second = (set(job.run(shard=Shard(number, 2)).calls) for number in (1, 2))
    assert (len(first | second), first & second) == (3, set())


def test_a_whole_command_falls_to_one_shard_and_keywords_pick_among_its_cases(job):
    other = '[[suite]]\nname = "other"\ncommand = "false"'
    job.commit(BENCH + other, bench("base", "a,1,ms", "b,1,ms"), {"a": "b"})
    assert [bool(job.run(shard=Shard(n, 2)).calls) for n in (1, 2)] == [True, False]
    assert list(job.run(keyword='"s/b"').verdicts) == ["b"]
    assert not job.run(keyword='"other/x" or other').calls


def test_commands_with_several_results_put_their_parameters_in_front(job):
    suite = 'command = "sh bench.sh {n}"\nparams = { n = [1, 2], batch = [8] }'
    job.commit(suite, bench("base", "a,1,ms", "b,1,ms"), {"a": "b"}).run(keyword='"s/n=2/b"')
    assert [row.key for row in job.comparison.rows] == [("s", "n=2/b", 8)]


def test_two_commands_may_not_report_one_name(job):
    suite = 'command = "sh bench.sh {n}"\nparams = { n = [1, 2] }\ncase_name = "{case}"'
    with pytest.raises(WarpwatchError, match="both report a case named 'a'"):
        job.commit(suite, bench("base", "a,1,ms"), {"a": "b"}).run()


def test_a_result_file_left_by_an_earlier_process_is_not_read(job):
    suite = 'command = "sh bench.sh"\nresults = "r.csv"\nunit = "widgets"\nbetter = "higher"'
    files = {
        "bench.sh": "printf 'case,value,unit\\na,5,\\n' > r.csv",
        "r.csv": "case,value,unit\na,5,\n",
    }
    job.commit(suite, files, {"bench.sh": "true"}).run()
    assert (job.base.cases[0].unit, job.base.cases[0].better) == ("widgets", "higher")
    assert "wrote no file that matches r.csv" in job.rows["a"].head.reason


def test_several_result_files_are_told_apart_by_their_names(job):
    script = 'for f in x y; do printf "N,Triton\\n8.000000,2.500000\\n" > "$1/$f.csv"; done'
    suite = 'command = "sh bench.sh {out}"\nresults = "{out}/*.csv"\nunit = "ms"'
    job.commit(suite, {"bench.sh": script}, {"a": "b"}).run()
    assert job.verdicts == {"x/Triton N=8": "unchanged", "y/Triton N=8": "unchanged"}


PREPARED = """
    prepare = 'echo prepare >> "$CALLS"; sh compile.sh {model} > {prepared}/model'
    command = "cat {prepared}/model"
    params = { model = ["a", "b"] }
"""
COMPILE = "printf 'Batch size: 1\\nRate: 5/sec\\n'"


def test_prepare_runs_once_a_side_and_case_and_only_success_is_cached(job):
    head = {"compile.sh": f"[ $1 = a ] || {{ echo no kernel >&2; exit 1; }}; {COMPILE}"}
    job.commit(PREPARED, {"compile.sh": COMPILE}, head).run()
    assert (len(job.calls), job.verdicts) == (4, {"a": "unchanged", "b": "failed"})
    assert "prepare exited with status 1" in job.rows["b"].head.reason
    assert "no kernel" in job.rows["b"].head.log
    assert len(job.run().calls) == 1


def test_a_suite_that_only_checks_runs_once_a_side_and_may_speak_on_standard_error(job):
    def verify(verdict):
        return {"bench.sh": f'echo x >> "$CALLS"; echo "@1 = ref::add"; printf "{verdict}" >&2'}

    suite = 'command = "sh bench.sh {model}"\nparams = { model = ["net"] }'
    base = verify("MIGraphX verification passed successfully.\\n")
    job.commit(suite, base, verify("FAILED: net.onnx\\nRMS Error: 0.5\\n")).run()
    assert (job.accuracy, len(job.calls)) == ({"net": "new_failure"}, 2)


def test_failed_validation_is_a_failure_whatever_the_time_and_exit_status(job):
    suite = BENCH + "pattern = '(?P<case>\\w+) (?P<value>\\S+) (?P<unit>ms) (?P<status>\\w+)'"
    job.commit(suite, {"bench.sh": "echo a 2 ms OK"}, {"bench.sh": "echo a 1 ms WRONG"}).run()
    assert (job.verdicts, job.accuracy) == ({"a": "failed"}, {"a": "new_failure"})


def test_commands_that_the_budget_leaves_out_are_listed(job):
    job.commit(SWEEP, {"bench.sh": SWEPT}, {"a": "b"})
    settings = job.repo.path / "warpwatch.toml"
    settings.write_text(settings.read_text().replace("wait = 0", "wait = 0\nbudget = 1e-9"))
    job.run(base=job.repo.commit())  # The head alone cannot shrink the budget.
    assert (job.calls, set(job.verdicts.values())) == ([], {"unsure"})


def one_by_one(trouble="true"):
    """Prints a, b and c, or those that it is asked for, and meets the trouble before b."""
    script = f"""
        echo case,value,unit
        for case in ${{*:-a b c}}; do
            [ $case != b ] || {{ {trouble}; }}
            echo $case,1,ms
        done
    """
    return {"bench.sh": script}


FILTERED = BENCH + 'filter = "{names}"\n'


def test_with_a_filter_a_crash_costs_only_its_own_case(job):
    job.commit(FILTERED, one_by_one(), one_by_one("kill -SEGV $$")).run()
    assert job.verdicts == {"a": "unchanged", "b": "failed", "c": "unchanged"}
    assert job.rows["b"].head.attempts == job.rows["b"].head.failures > 1
    assert job.comparison.exit_status == 1


@pytest.mark.usefixtures("clock")
def test_with_a_filter_a_hang_costs_only_its_own_case_and_is_not_waited_for_in_each_round(job):
    hang = one_by_one('echo hang >> "$CALLS"; while sleep 0.05; do echo >> "$MINUTES"; done')
    job.commit(FILTERED + "case_timeout = 90", one_by_one(), hang).run()
    assert job.verdicts == {"a": "unchanged", "b": "failed", "c": "unchanged"}
    assert "timed out after 90 s on one case" in job.rows["b"].head.reason
    assert job.rows["b"].head.failures == len(job.calls) <= MAX_HANGS
    assert job.comparison.exit_status == 1


def test_the_console_tells_which_case_spoilt_the_result_file(job):
    suite = FILTERED.replace("sh bench.sh", "sh saving.sh") + 'results = "r.csv"'
    saving = {
        "saving.sh": 'sh bench.sh "$@" > all; status=$?; cat all; [ $status = 0 ] && cp all r.csv'
    }
    job.commit(suite, one_by_one() | saving, one_by_one("exit 1")).run()
    assert job.verdicts == {"a": "unchanged", "b": "failed", "c": "unchanged"}


def test_a_crash_that_the_base_has_too_is_no_regression(job):
    # A side's first process crashes.
    once = one_by_one("[ -e crashed ] || { touch crashed; kill -SEGV $$; }")
    job.commit(BENCH, once, {"a": "b"}).run()
    assert job.rows["b"].base.failures == job.rows["b"].head.failures == 1
    assert job.comparison.exit_status == 0


@pytest.mark.usefixtures("clock")
def test_a_test_run_does_not_use_up_the_budget(job):
    tests = '[[suite]]\nname = "timed"\ncommand = "sh bench.sh"'
    slow = {"tests.sh": 'seq 30 >> "$MINUTES"; echo PASSED: MIGraphX meets tolerance'}
    job.commit(f'command = "sh tests.sh"\n{tests}', bench("base", "a,1,ms") | slow, {"a": "b"})
    assert job.run().rows["a"].head.values


def test_a_crash_in_a_case_that_is_not_wanted_is_not_laid_on_the_command(job):
    sides = bench("base", "a,1,ms", "b,1,ms"), bench("head", "a,1,ms", then="exit 1")
    assert job.commit(BENCH, *sides).run(keyword='"s/a"').verdicts == {"a": "unchanged"}


def test_a_base_that_fails_for_a_while_is_tried_again_and_hides_no_slowdown(job):
    licensed = 'echo >> "$CALLS"; [ $(wc -l < "$CALLS") -gt 4 ] || exit 1; '
    table = "printf 'case,value,unit\\na,%s,ms\\n' "
    job.commit(BENCH, {"bench.sh": f"{licensed}{table} 1"}, {"bench.sh": f"{table} 2"}).run()

    assert job.rows["a"].blocks


def test_a_slow_tail_in_the_printed_samples_is_red(job):
    times = "echo case,value,unit; for n in $(seq 50); do echo a,$((n == 30 ? {} : 10)),ms; done"
    job.commit(BENCH, {"bench.sh": times.format(10)}, {"bench.sh": times.format(500)}).run()

    assert job.rows["a"].blocks
    assert job.rows["a"].change == pytest.approx(10 / 19.8 - 1)


def test_advice_about_a_table_names_settings_and_a_wrong_row_keeps_its_time(job):
    table = "op,foo --unit,ms,rel_err,tol\na,1.37,5,{},0.01\n"
    job.commit('command = "cat t"', {"t": table.format(0.001)}, {"t": table.format(0.5)}).run()

    assert (job.accuracy, job.rows["a"].wrong) == ({"a": "new_failure"}, True)
    assert job.verdicts["a"] != "failed"
    [note] = [note for note in job.head.notes if "'foo --unit'" in note]
    assert "name_columns" in note
    assert note.count("--") == 1
