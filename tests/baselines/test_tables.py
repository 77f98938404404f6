"""What users of other tools have tripped over, through `warpwatch.compare` and real files."""

import json
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import warpwatch
from tests import support
from warpwatch.records import Case, Run
from warpwatch.runfile import dump_run


@pytest.fixture
def compare(tmp_path):
    def compare(base, head, columns="case,value,unit", settings=None):
        for name, rows in (("base.csv", base), ("head.csv", head)):
            (tmp_path / name).write_text("\n".join([columns, *rows.split()]) + "\n")
        config = settings and tmp_path / "warpwatch.toml"
        if config:
            config.write_text(settings)
        return warpwatch.compare(tmp_path / "base.csv", tmp_path / "head.csv", config=config)

    return compare


def verdicts(comparison):
    return {row["name"]: row["verdict"] for row in comparison.to_dict()["cases"]}


def test_units_convert_where_they_can(compare):
    comparison = compare("a,990,ns b,5,ms", "a,1.01,us b,200,img/s")
    assert verdicts(comparison) == {"a": "unchanged", "b": "incomparable"}
    row = comparison.rows[0]
    assert (row.base_value, row.head_value) == pytest.approx((0.99, 1.01))
    assert row.change == pytest.approx(990 / 1010 - 1)


def test_rates_and_times_each_have_their_direction(compare):
    comparison = compare("a,100,ops/s b,10,ms c,1,score", "a,50,ops/s b,5,ms c,2,score")
    assert verdicts(comparison) == {"a": "slower", "b": "faster", "c": "incomparable"}
    assert "better" in comparison.rows[2].reason
    told = compare("c,1,score,lower", "c,2,score,lower", "case,value,unit,better")
    assert verdicts(told) == {"c": "slower"}


def test_zeros_and_invalid_values_cost_only_their_own_rows(compare):
    comparison = compare(
        "none,0,allocs some,0,allocs dead,3265.8,img/s a,1,ms b,1,ms c,1,ms fine,1,ms",
        "none,0,allocs some,3,allocs dead,0,img/s a,NaN,ms b,inf,ms c,null,ms fine,1,ms",
    )
    none, some, *failed, fine = comparison.rows
    assert (none.verdict, fine.verdict) == ("unchanged", "unchanged")
    assert (some.verdict, some.change, some.reason) == ("slower", None, "worse by 3 allocs")
    assert all(row.verdict == "failed" and row.reason for row in failed)
    assert [mean.change for mean in comparison.summaries] == [0]


def test_one_name_in_two_suites_is_two_rows(compare):
    table = "host,copy,217,us device,copy,52,ns"
    rows = compare(table, table, "suite,case,value,unit").rows
    assert [(row.key.suite, row.change) for row in rows] == [("host", 0), ("device", 0)]


def test_a_renamed_case_shows_twice_until_it_has_an_alias(compare):
    sides = "resnet50,100,img/s", "resnet50_fp32,80,img/s"
    assert verdicts(compare(*sides)) == {"resnet50": "removed", "resnet50_fp32": "new"}
    settings = '[aliases]\nresnet50 = "resnet50_fp32"\n'
    assert verdicts(compare(*sides, settings=settings)) == {"resnet50_fp32": "slower"}


def test_the_summary_covers_only_what_both_sides_share(compare):
    comparison = compare("A,100,ms B,10000,ms", "A,100,ms")
    assert [(mean.change, mean.cases) for mean in comparison.summaries] == [(0, 1)]
    assert verdicts(comparison)["B"] == "removed"


def test_a_skipped_case_stays_out_of_the_summary(tmp_path):
    shared = Case("A", "ms", [100])
    for side, other in (("base", Case("B", "ms", [10000])), ("head", Case("B", skipped=True))):
        (tmp_path / side).write_text(dump_run(Run([shared, other])))
    comparison = warpwatch.compare(tmp_path / "base", tmp_path / "head")
    assert [(mean.change, mean.cases) for mean in comparison.summaries] == [(0, 1)]
    assert verdicts(comparison)["B"] == "skipped"


def test_processes_on_two_levels_are_called_noisy_and_rarely_red():
    rng, process = np.random.default_rng(0), np.repeat(range(4), 10)

    def table():
        values = rng.choice([22.5, 25.5], 4)[process] + rng.normal(0, 0.05, 40)
        return pd.DataFrame({"case": "step", "value": values, "unit": "ms", "process": process})

    rows = [warpwatch.compare(table(), table()).rows[0] for _ in range(100)]
    assert sum(row.verdict == "slower" for row in rows) <= 1
    assert sum(row.noisy for row in rows) >= 90


def test_the_rates_of_a_migraphx_pull_request_get_the_bots_diff_and_status(tmp_path):
    posted = pd.read_csv(Path(__file__).with_name("migraphx-rates.tsv"), sep="\t", skiprows=1)
    names, batches, new, old, diffs, marks = (posted[column] for column in posted)
    for side, rates in (("base", old), ("head", new)):
        table = {"case": names, "batch": batches, "value": rates.str.replace(",", "")}
        pd.DataFrame(table | {"unit": "img/s"}).to_csv(tmp_path / f"{side}.csv", index=False)
    done = support.warpwatch("compare", "base.csv", "head.csv", "--format", "json", cwd=tmp_path)
    rows = json.loads(done.stdout)["cases"]

    mark = {"slower": "🔴", "faster": "🔆", "unchanged": "✅"}
    assert [mark[row["verdict"]] for row in rows] == list(marks)
    assert Counter(marks) == {"🔴": 28, "🔆": 6, "✅": 8}
    # The bot worked from rates with more digits than the two decimals that it printed.
    for row, diff in zip(rows, diffs, strict=True):
        rounding = (1 + row["change"]) * 0.005 * (1 / row["base_value"] + 1 / row["head_value"])
        assert row["change"] == pytest.approx(float(diff[:-1]) / 100, abs=rounding + 0.00005)
    assert not any(row["confirmed"] for row in rows)
    assert done.returncode == 1
