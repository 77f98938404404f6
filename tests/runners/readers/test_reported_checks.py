import pytest

from warpwatch.baselines.comparison import compare_runs
from warpwatch.errors import WarpwatchError
from warpwatch.gate import Gate, Rule
from warpwatch.runners.command_suites.templates import filter_arguments
from warpwatch.runners.readers.choice import reader_of
from warpwatch.runners.readers.document import Document
from warpwatch.runners.readers.files import read_document
from warpwatch.settings.command_suite import CommandSuiteSettings

PATTERN = (
    r"(?P<case>\w+),(?P<value>\d+),(?P<unit>ms),(?P<error>.*),(?P<tolerance>.*),(?P<status>.+)"
)


@pytest.fixture(params=["samples", "pattern", "generic"])
def read(request):
    def read(*rows, **settings):
        pattern = PATTERN if request.param == "pattern" else None
        suite = CommandSuiteSettings(name="s", command="c", pattern=pattern, **settings)
        titles = "kernel,time" if request.param == "generic" else "case,value"
        text = f"{titles},unit,error,tolerance,status\n"
        text += "".join(f"dot,5,ms,{row}\n" for row in rows)
        return read_document(Document("log", text), reader_of(suite))

    return read


@pytest.mark.parametrize(
    ("rows", "verdict"),
    [
        (["0.0012,0.02,ok"], "passed"),
        (["0.0165,0.02,ok"], "degraded"),
        (["0.0012,0.02,ok", "0.03,0.02,ok"], "new_failure"),
        (["0.03,0.5,ok"], "new_failure"),
        (["nan,0.02,ok"], "new_failure"),
        (["0.0011,0.02,FAIL"], "new_failure"),
        (["0.0011,0.02,mismatch"], "new_failure"),
        ([",,Not Supported"], "skipped"),
    ],
)
def test_a_printed_error_is_held_to_the_bases_tolerance(read, rows, verdict):
    [row] = compare_runs(read("0.0011,0.02,ok"), read(*rows)).accuracy

    assert row.verdict == verdict


def test_a_row_is_one_attempt_and_keeps_its_error_when_its_status_fails(read):
    [check] = read("0.0011,0.02,FAIL").checks

    assert (check.status, check.error, check.attempts) == ("failed", 0.0011, 1)


@pytest.mark.parametrize(("title", "error"), [("Error", 0.25), ("error (ms)", None)])
def test_an_error_beside_a_status_counts_unless_it_is_the_times_own(title, error):
    text = f"kernel,time (ms),{title},status\ndot,5,0.25,ok\n"

    assert [check.error for check in read_document(Document("log", text)).checks] == [error]


def test_a_rule_gives_the_tolerance_and_says_if_it_can_have_no_effect(read):
    gate = Gate((Rule(accuracy_tolerance=0.005),))

    judged = compare_runs(read("0.0011,,ok"), read("0.0175,,ok"), gate)
    idle = compare_runs(read(",,ok"), read(",,ok"), gate)

    assert judged.accuracy[0].verdict == "new_failure"
    assert "no effect" not in "".join(judged.notes)
    assert "accuracy_tolerance = 0.005 has no effect" in "".join(idle.notes)


def test_a_suite_can_say_what_its_status_words_mean(read):
    statuses = {"No Backend": "skipped", "good": "passed"}

    assert "statuses" in read(",,no backend").checks[0].reason
    assert read(",,no backend", statuses=statuses).checks[0].status == "skipped"
    assert read(",,GOOD", statuses=statuses).checks[0].status == "passed"


def test_a_table_with_decimal_commas_gives_the_same_error():
    text = "Case;Value;Unit;Error;Tolerance\ndot;5,5;ms;0,03;0,02\n"

    [check] = read_document(Document("log", text)).checks

    assert (check.status, check.error, check.tolerance) == ("failed", 0.03, 0.02)


def test_names_can_be_joined_with_commas():
    assert filter_arguments("-o {comma_names}", ["a[1]", "b"]).text == "-o 'a[1],b'"


SAMPLES, TABLE = "case,value,unit", "kernel,time,unit"


@pytest.fixture(params=[TABLE, "pattern"])
def checked(request):
    def checked(titles, cells, **settings):
        if request.param == "pattern":
            groups = ("case", "value", "unit", *titles.split(","))
            settings["pattern"] = ",".join(f"(?P<{name}>[^,]*)" for name in groups)
        header = "" if "pattern" in settings else f"{request.param},{titles}\n"
        suite = CommandSuiteSettings(name="s", command="c", **settings)
        return read_document(Document("log", f"{header}dot,5,ms,{cells}\n"), reader_of(suite))

    return checked


@pytest.mark.parametrize(
    ("titles", "cells", "expected"),
    [
        ("rel_err,tol", "0.5,0.01", ("failed", 0.5, 0.01)),
        ("MaxAbsErr,atol,status", "0.5,0.01,ok", ("failed", 0.5, 0.01)),
        ("mean_diff,max_diff,threshold", "0.001,0.5,0.01", ("failed", 0.5, 0.01)),
        ("rmse", "0.5", ("passed", 0.5, None)),
        ("max_diff,status", "—,ok", ("passed", None, None)),
        ("max_diff,status", "<1e-6,ok", ("passed", None, None)),
        ("max_diff", "nan", ("failed", None, None)),
        ("abs_err,rel_err,rtol", "0.5,0.001,0.01", ("passed", 0.001, 0.01)),
        ("dq_err,dk_err,tol", "0.001,0.5,0.01", ("failed", 0.5, 0.01)),
        ("fwd_err,fwd_tol,bwd_err,bwd_tol", "0.02,0.01,0.5,1", ("failed", 0.5, None)),
        ("fwd_err,fwd_tol,bwd_err,bwd_tol", "0.001,0.01,0.5,1", ("passed", 0.5, None)),
        ("abs_err,rel_err,atol,rtol", "0.5,0.001,0.01,0.01", ("passed", 0.5, None)),
        ("abs_err,rel_err,atol,rtol", "0.5,0.5,0.01,0.01", ("failed", 0.5, None)),
        ("abs_err,atol,rtol", "0.5,0.01,0.01", ("failed", 0.5, None)),
        ("abs_err,atol,rtol,status", "0.5,0.01,0.01,ok", ("passed", 0.5, None)),
        ("abs_err,rel_err,tol", "0.001,0.5,0.01", ("unknown", 0.001, None)),
    ],
)
def test_errors_and_tolerances_are_known_by_their_usual_titles(checked, titles, cells, expected):
    run = checked(titles, cells)

    assert [(check.status, check.error, check.tolerance) for check in run.checks] == [expected]
    assert [case.values for case in run.cases] == [[5]]


@pytest.mark.parametrize(
    ("titles", "cells", "named"),
    [
        ("abs_err,rel_err,tol", "0.001,0.5,0.01", "rel_err"),
        ("rel_err,atol", "0.5,0.01", "rel_err"),
        ("distance,tol", "0.5,0.01", "distance"),
        ("err", "0.5", "err"),
    ],
)
@pytest.mark.parametrize("checked", [TABLE], indirect=True)
def test_an_error_in_doubt_is_pointed_out_and_can_be_named(checked, titles, cells, named):
    run = checked(titles, cells, error_column=named)

    assert [check.error for check in run.checks] == [0.5]
    assert not run.notes
    assert "--error-column" in "".join(checked(titles, cells).notes)
    with pytest.raises(WarpwatchError, match="no column of errors is titled 'typo'"):
        checked(titles, cells, error_column="typo")


def test_a_table_of_checks_counts_beside_a_table_of_times():
    text = "op,ms\na,1.5\n\nop,max_err,tol\na,0.5,0.01\n\n|test|result|\n|-|-|\n|b|FAIL|\n"
    run = read_document(Document("log", text))

    assert [case.name for case in run.cases] == ["a"]
    assert {check.name: check.status for check in run.checks} == {"a": "failed", "b": "failed"}


def test_a_skipped_row_is_a_skipped_check():
    run = read_document(Document("log", "op,ms,status\na,1.5,ok\nb,,skipped\n"))

    assert [check.status for check in run.checks] == ["passed", "skipped"]


@pytest.mark.parametrize("titles", ["err,tol", "diff,limit", "rmse,tol"])
@pytest.mark.parametrize("checked", [SAMPLES], indirect=True)
def test_a_samples_tables_own_columns_are_checked_only_if_named(checked, titles):
    unasked = checked(titles, "0.5,0.01")
    [check] = checked(titles, "0.5,0.01", error_column=titles.split(",")[0]).checks

    assert not unasked.checks
    assert ("--error-column" in "".join(unasked.notes)) == ("rmse" in titles)
    assert (check.status, check.error) == ("failed", 0.5)


def test_a_tolerance_without_an_error_is_pointed_out(checked):
    [note] = checked("tolerance", "0.01").notes

    assert "'tolerance' has no effect" in note


@pytest.mark.parametrize("checked", [TABLE], indirect=True)
def test_part_of_a_title_names_no_error(checked):
    with pytest.raises(WarpwatchError, match="titled 'dist'"):
        checked("distance,status", "0.5,ok", error_column="dist")
