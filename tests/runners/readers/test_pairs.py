import json
import math

import pytest

from tests.support import warpwatch
from warpwatch.baselines.comparison import compare_runs
from warpwatch.errors import WarpwatchError
from warpwatch.records import Case, Metric, Run
from warpwatch.reports.render.markdown import rate_comment
from warpwatch.runners.readers import read_pair
from warpwatch.runners.readers.choice import WithAccuracy

SWEEP = (
    "Shape\tN\tOutputs\tMB\tBaseline (ms)\tTime (ms)\tGB/s\tChange\n"
    "2x64x8\t8\t128\t0.25\t0.0200\t0.0400\t6.3\t-50.0%\n"
)


@pytest.fixture
def pair(tmp_path):
    def pair(text):
        (tmp_path / "pasted").write_text(text)
        return read_pair(tmp_path / "pasted")

    return pair


def changes(base, head):
    return {row.key: row.change for row in compare_runs(base, head).rows}


@pytest.mark.parametrize(
    "text",
    [
        "Test\tBatch\tNew Rate (bbb222)\tOld Rate (aaa111)*\tDiff\na_b\t8\t1,100.50\t900.00\t22%\n",
        "Test;Batch;New Rate (bbb222);Old Rate (aaa111);Diff\n\na_b;8;1.100,50;900,00;22%\n;;;;\n",
        "Results\n| Test | Batch | Rate new <br />bbb222 | Rate old <br />aaa111 | Compare |\n"
        "|:--|--:|--:|--:|:-:|\n| a_b | 8 | [1,100.50](http://x/a) | [900.00](b) | :x: |  |\n\nBye",
    ],
)
def test_a_rate_table_gives_both_sides_and_their_commits(pair, text):
    base, head = pair(text)
    assert (base.commit, head.commit) == ("aaa111", "bbb222")
    assert changes(base, head) == {("", "a_b", 8): pytest.approx(1100.5 / 900 - 1)}


@pytest.mark.parametrize(
    "text",
    [
        "|T|Entropy|Ref Time|Cmp Time|Status|\n|-|-|-|-|-|\n"
        "|I8|1|1 us|2 us|SLOW|\n|I8|0.2|2 us|4 us|FAIL|\n",
        "op,w/ PR (ms),w/o PR (ms)\na,2,1\n",
        "Score (higher is better)\nop,before,after\na,5.5,2.75\n",
    ],
)
def test_the_sides_and_their_direction_are_found(pair, text):
    base, head = pair(text)
    assert {*changes(base, head).values()} == {-0.5}


def test_two_candidates_for_one_side_are_refused(pair):
    with pytest.raises(WarpwatchError, match=r"'baseline ms', 'before ms'.*--value-column"):
        pair("op,baseline ms,before ms,after ms\na,5,2,1\n")


def test_a_title_that_the_speedups_contradict_gives_no_direction(pair):
    [case] = pair("op,speed before,speed after,speedup\na,2.5,1.25,2x\n")[1].cases
    assert (case.unit, case.better) == ("", None)


def test_a_side_that_no_title_names_is_pointed_out(pair):
    [note] = pair("op,main (ms),fused (ms)\na,1,2\n")[1].notes
    assert "'fused (ms)' for the head" in note


def test_a_sweep_keeps_its_sizes(pair):
    base, head = pair(SWEEP)
    [case] = head.cases
    assert (case.unit, case.bytes) == ("ms", 250_000)
    assert case.metrics == {"N": Metric(8), "Outputs": Metric(128)}
    assert list(changes(base, head).values()) == [pytest.approx(-0.5)]


def test_sweeps_with_the_same_shapes_are_told_apart_by_their_titles(pair):
    _, head = pair(f"Packed\n{SWEEP}\nStrided\n{SWEEP}")
    assert [case.suite for case in head.cases] == ["Packed", "Strided"]


def test_nan_is_an_invalid_value_and_a_dash_is_no_value(pair):
    base, head = pair("Test,New Rate,Old Rate,Diff\na,5,nan,\nb,5,–,\n")
    assert [math.isnan(case.values[0]) for case in base.cases] == [True]
    assert len(head.cases) == 2


def test_our_own_comment_is_judged_the_same_again(pair):
    def run(factor):
        cases = [Case(name, "tokens/s", [2000 * factor], "llm", 4) for name in ("a|b", "`<c>`")]
        cases += [Case("2x2", "us", [4000 / factor], "sweep", bytes=1e6), Case("x", "ms", [1.0])]
        return Run(cases)

    base, head = run(1), run(0.5)
    assert changes(*pair(rate_comment(compare_runs(base, head)))) == changes(base, head)


def test_a_comment_with_a_failure_does_not_come_back_clean(pair):
    good = Case("a", "ms", [1.0])
    runs = Run([good, Case("b", "ms", [1.0])]), Run([good, Case("b", attempts=1, failures=1)])
    assert compare_runs(*pair(rate_comment(compare_runs(*runs)))).exit_status != 0


def test_a_cut_table_gives_no_wrong_number(pair):
    text = "Test,Old Time (ms),New Time (ms)\na,1.25,1.75\nb,10.25,10.75\n"
    for end in range(text.index("b,") + 2, len(text) - 1):
        _, head = pair(text[:end])
        assert [case.values for case in head.cases] == [[1.75]]
        assert head.missing


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("case,value,unit\na,1,ms\n", "give two files"),
        ("|op|before|after|\n|-|-|-|\n|a|8.5%|6.5%|\n", "has both sides, but no times"),
        (SWEEP + SWEEP.splitlines(True)[1], "'2x64x8' is a duplicate"),
        ("Test,New Rate,Old Rate\na,1,100.5,900.0\n", "line 2 has 4 cells"),
    ],
)
def test_a_table_that_is_not_a_clear_pair_is_refused(pair, text, message):
    with pytest.raises(WarpwatchError, match=message):
        pair(text)


def test_a_row_of_totals_is_no_case(pair):
    _, head = pair("Test,Old Time (ms),New Time (ms)\na,1,1\nb,2,2\nTotal,3,3\n")
    assert [case.name for case in head.cases] == ["a", "b"]


def test_a_row_that_failed_on_both_sides_does_not_end_the_table(pair):
    text = "| Test | Old Rate | New Rate |\n|--|--|--|\n| a | error | error |\n| b | 10 | 5 |\n"
    verdicts = {row.key.name: row.verdict for row in compare_runs(*pair(text)).rows}
    assert verdicts == {"a": "failed", "b": "slower"}


def test_the_error_of_a_table_with_both_sides_can_be_named(tmp_path):
    path = tmp_path / "f"
    path.write_text("op,old ms,new ms,distance,tol\na,2.5,1.5,0.5,0.01\nb,2.5,1.5,0.001,0.01\n")
    named = warpwatch("compare", path, "--error-column", "distance", "--format", "json")
    wrong = [(row["name"], row["verdict"]) for row in json.loads(named.stdout)["accuracy"]]
    assert wrong == [("a", "new_failure")]
    assert "'tol' has no effect" in "".join(read_pair(path)[1].notes)
    assert "titled 'dist'" in warpwatch("compare", path, "--error-column", "dist").stderr


def test_errors_under_headings_need_no_tolerance(tmp_path):
    path = tmp_path / "f"
    path.write_text("Before:\n\nop,ms,gap\na,2.5,0.001\n\nAfter:\n\nop,ms,gap\na,1.5,0.5\n")
    runs = read_pair(path, WithAccuracy({}, "gap", None))
    assert [run.checks[0].error for run in runs] == [0.001, 0.5]
    path.write_text("op,old ms,new ms,gap\na,2.5,1.5,0.5\n")
    with pytest.raises(WarpwatchError, match="no tolerance"):
        read_pair(path, WithAccuracy({}, "gap", None))
