import json
import math

import pytest

from warpwatch.errors import WarpwatchError
from warpwatch.gate import Gate, Rule
from warpwatch.records import Case, Check, Device, Metric, Run
from warpwatch.runfile import dump_run, load_run


def test_a_run_comes_back_whole():
    case = Case("a|b", "ms", [1.5, 2.0], processes=[1, 2], metrics={"N": Metric(8)})
    run = Run([case], [Check("a", "passed", error=1e-7)], devices=[Device("H100", "580")])
    run.gate = Gate((Rule("a", tolerance=0.1),), {"old": "new"})

    assert load_run(json.loads(dump_run(run)), "file") == run


def test_what_is_not_finite_is_stored_as_null_and_stays_invalid():
    document = json.loads(dump_run(Run([Case("a", "ms", [math.inf, math.nan])])))

    assert document["cases"][0]["values"] == [None, None]
    assert all(map(math.isnan, load_run(document, "file").cases[0].values))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "Upgrade warpwatch"),
        ({"format": "other"}, "not a warpwatch run file"),
        ({"cases": [{"name": "a", "values": ["x"]}]}, "cases.0.values.0 is damaged"),
        ({"cases": [{"name": "a", "values": [1], "rounds": []}]}, "differ in number"),
    ],
)
def test_a_damaged_file_is_refused_by_name(change, message):
    with pytest.raises(WarpwatchError, match=rf"head\.json: .*{message}"):
        load_run(json.loads(dump_run(Run())) | change, "head.json")
