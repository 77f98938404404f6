import pytest

from warpwatch.errors import WarpwatchError
from warpwatch.settings import gate_for, load_settings, parse_settings

SUITE = '[[suite]]\nname = "a"\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("base_brnch = 'x'", "base_brnch: unknown key. Did you mean 'base_branch'?"),
        ("[build]\nbase_branch = 'x'", "Move it above the first table."),
        ("budget = 3", "Move it under [measure]."),
        ("[suite]\nname = 'a'", "write [[suite]], with double brackets"),
        (SUITE + "builtin = 'model'", "suite #1.builtin: 'model' is not one of"),
        (SUITE + "comand = 'x'", "Did you mean 'command' for 'comand'?"),
        (SUITE + "command = 'x'\npython = 'y'", "exactly one of the keys"),
        (SUITE + "python = 'x'\nreader = 'y'", "another kind of suite"),
        (SUITE + "python = '/x.py'", "relative to the folder"),
        (SUITE + "python = 'x'\ntolerance = 5", 'a percentage in quotes, such as "5%"'),
        (2 * (SUITE + "python = 'x'\n"), "2 of them are named 'a'"),
        ("[[suite]]\npython = 'x'", "suite #1.name: this key is required"),
        ("[stack]\ngemm = 'lib.gemm'", '"module:function"'),
        ("[[rule]]\nmatch = 'a and'", "rule #1.match: Cannot read the expression"),
        ("[measure]\nprocesses = 1", "measure.processes: the value should be greater"),
        ("a = ", "not valid TOML"),
    ],
)
def test_a_mistake_names_the_file_the_key_and_the_fix(text, message):
    with pytest.raises(WarpwatchError) as raised:
        parse_settings(text.encode(), "perf/warpwatch.toml")

    assert str(raised.value).startswith("perf/warpwatch.toml: ")
    assert message in str(raised.value)


def test_a_missing_file_points_to_init(tmp_path):
    with pytest.raises(WarpwatchError, match="warpwatch init"):
        load_settings(tmp_path / "warpwatch.toml")


def test_rules_override_suites_which_override_the_gate():
    text = f"""\ufeff[gate]\ntolerance = "10%"\nsmallest_change = 0.03
{SUITE}python = 'x'\ntolerance = 0.2\n[[rule]]\nmatch = "tiny"\ntolerance = 0.3"""
    gate = gate_for(parse_settings(text.encode(), "file"), None)

    cases = [("ab", "a-big"), ("a", "big"), ("a", "tiny")]
    assert [gate.limits(*case, None).tolerance for case in cases] == [0.1, 0.2, 0.3]
    assert gate.limits("a", "tiny", None).smallest_change == 0.03


def test_a_suites_limits_spare_another_suites_case_of_the_same_name():
    gate = gate_for(parse_settings(f"{SUITE}python = 'x'\ngate = false".encode(), "file"), None)

    assert not gate.limits("a", "case", None).gate
    assert gate.limits("other", "a", None).gate
