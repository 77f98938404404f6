"""The first lines of the rate comment, and what it makes of wrong kernels and of rivals."""

from dataclasses import replace

import pytest
from rich.console import Console

from tests.reports.examples import H100, compared, on_github, pair, shape
from warpwatch.records import Case, Check
from warpwatch.reports.comments.rates import rate_document
from warpwatch.reports.plots.sweep_data import callout_groups, find_sweeps
from warpwatch.reports.render.markdown import Extras, accuracy_comment, rate_comment
from warpwatch.reports.render.terminal import print_document

SIZES = (256, 1024, 4096, 16384)


def findings(pairs, checks=()):
    return ["".join(each.text) for each in rate_document(compared(pairs, checks)).findings]


def sweep(slower, name="norm[N={n},mode={mode}]"):
    return [
        pair(name.format(n=n, mode=mode), 10, 22 if slower(n, mode) else 10)
        for mode in ("fwd", "bwd")
        for n in SIZES
    ]


def breaks(name, suite=""):
    return [Check(name, status, suite, device=H100) for status in ("passed", "failed")]


@pytest.mark.parametrize(
    ("slower", "words"),
    [
        (lambda n, mode: n >= 4096, "at N ≥ 4096; the rest unchanged"),
        (lambda n, mode: n <= 1024, "at N ≤ 1024; the rest unchanged"),
        (lambda n, mode: n == 1024, "at N = 1024; the rest unchanged"),
        (lambda n, mode: mode == "bwd", "at mode=bwd; the rest unchanged"),
        (lambda n, mode: mode == "bwd" and n > 256, "at N ≥ 1024 and mode=bwd; the rest unchanged"),
        (lambda n, mode: True, "in all 8 cases"),
        (
            lambda n, mode: (n, mode) in [(256, "fwd"), (16384, "bwd")],
            "in norm[N=256,mode=fwd] and norm[N=16384,mode=bwd]",
        ),
    ],
)
def test_a_sweep_is_summed_up_by_the_condition_that_its_slower_cases_alone_meet(slower, words):
    assert findings(sweep(slower)) == [f"🔴 norm: 2.2× slower {words}"]


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("norm[N={n}, mode={mode}]", "norm: 2.2× slower at N ≥ 1024 and mode=bwd"),
        ("BM_{mode}/rows:{n}", "BM_bwd: 2.2× slower at rows ≥ 1024"),
    ],
)
def test_other_spellings_of_parameters_are_understood(name, line):
    pairs = sweep(lambda n, mode: mode == "bwd" and n > 256, name)
    assert findings(pairs) == [f"🔴 {line}; the rest unchanged"]


def test_an_unsure_case_in_a_sweep_is_not_passed_off_as_unchanged():
    pairs = [shape(8, n, 10, 11 if n > 1024 else 10) for n in SIZES]
    [line] = findings([*pairs, shape(8, 8, 10, 10, spread=0.3)])
    assert line == "🔴 layernorm: 9.1% slower at N ≥ 4096; 1 unsure, 2 unchanged"


def test_many_suites_take_few_lines():
    lines = findings([pair("a", 10, 20 + n, suite=f"suite{n}") for n in range(30)])
    assert (lines[0], lines[4:]) == ("🔴 suite29/a: 4.9× slower", ["🔴 and 26 more slower cases"])


@pytest.mark.parametrize("config", [None, "a b/warpwatch.toml"])
def test_the_lines_link_to_their_details_and_to_the_trend(config):
    comparison = compared([pair("a b", 10, 20)], [breaks("c")], head={"config": config})
    extras = Extras(site="https://example.invalid/")
    page = on_github(rate_comment(comparison, extras) + accuracy_comment(comparison))
    links = {anchor[1:] for anchor in page.anchors if anchor[0] == "#"}
    assert len(links) == 2
    assert links <= set(page.anchors)
    [trend] = page.links
    assert trend.startswith("https://example.invalid/#name=a+b&device=NVIDIA")


def test_a_wrong_kernel_is_named_first_marked_and_never_praised():
    comparison = compared([shape(8, n, 50, 10) for n in SIZES], [breaks("8x256", "layernorm")])
    page = on_github(rate_comment(comparison))
    assert page.first_line.startswith("❌ 1 new accuracy failure, in layernorm/8x256;")
    assert "faster" not in page.first_line
    assert [row["Change"].split()[1] for row in page.rows] == ["❌", "🔆", "🔆", "🔆"]
    assert page.rows[0]["Shape"] == "8x256\nwrong result"
    assert "over 3 cases" in page.text
    [plotted] = find_sweeps(comparison)
    praised = {point.row.key.name for group in callout_groups(plotted.points) for point in group}
    assert praised
    assert "8x256" not in praised


def test_a_kernel_that_was_wrong_already_is_not_praised_either():
    text = rate_comment(compared([pair("a", 50, 10)], [[breaks("a")[1]] * 2]))
    assert "🔆" not in text
    assert on_github(text).first_line == "❔ No slowdown in 1 case; 1 case is wrong on the base too"


def test_unsure_rows_stay_out_of_the_mean():
    page = on_github(rate_comment(compared([pair("a", 10, 10), pair("b", 10, 12, spread=0.5)])))
    assert "1 unsure" in page.first_line
    assert "+0.0% over 1 case" in page.text


def test_a_long_name_leaves_the_result_in_view():
    console = Console(width=400, record=True)
    comparison = compared([pair("x" * 115, 10, 20)])
    print_document(console, rate_document(comparison))
    [line] = [line for line in console.export_text().splitlines() if "-50.00%" in line]
    assert "🔴" in line[:120]
    assert "x" * 115 in line
    assert list(on_github(rate_comment(comparison)).rows[0])[-1] == "Test"


def beside(ours, rivals, checks=()):
    pairs = [pair(name, 10, 10) for name in ours]
    pairs += [pair(name, 30, 20, rival=True) for name in rivals]
    page = on_github(rate_comment(compared(pairs, checks)))
    tables = [table for table in page.tables if table[0][0] == "Case"]
    return page, [[" ".join(cell.split()) for cell in row] for table in tables for row in table]


@pytest.mark.parametrize(
    ("ours", "rival", "title"),
    [
        (["f[N=8, by=us]", "f[N=4, by=us]"], "f[N=8, by=torch]", "torch"),
        (["ours[N=8]", "ours[N=4]"], "eager[N=8]", "eager"),
        (["f(x)[N=8,by=us]", "f(x)[N=4,by=us]"], "np.sum(x)[N=8,by=numpy]", "numpy"),
        (["our_forward[N=8]", "our_backward[N=8]"], "torch_forward[N=8]", "torch_forward"),
        (["f[by=our_bwd]", "f[by=our_fwd]"], "f[by=torch_backward]", "torch_backward"),
        (["f[by=chunk]", "f[by=chunk_bwd]"], "f[by=flash]", "flash"),
    ],
)
def test_a_rival_stands_beside_the_case_that_does_its_work(ours, rival, title):
    page, rows = beside(ours, [rival])
    assert page.first_line == "✅ No slowdown in 2 cases"
    assert rows == [["Case", "Ours", title], [ours[0], "10.00 µs", "20.00 µs ours is 2.0× faster"]]
    assert "incomparable" not in page.text


def test_a_provider_s_words_tell_which_rival_does_its_work():
    tasks = ("norm", "norm_bwd", "norm_gate_bwd")
    ours, rivals = ([f"f[T=8,by={by}_{task}]" for task in tasks] for by in ("fused", "naive"))
    _, rows = beside(ours, rivals)
    assert [row[2:] for row in rows] == [["Its rival"], *[["20.00 µs ours is 2.0× faster"]] * 3]


def test_a_failed_case_s_rival_goes_to_no_other_case():
    base, head = pair("f[by=fused_ln_gate]", 10, 10)
    pairs = [
        pair("f[by=fused_ln]", 10, 10),
        (base, replace(head, values=[float("nan")] * len(head.values))),
    ]
    pairs.append(pair("f[by=naive_ln_gate]", 30, 20, rival=True))
    [table] = [t for t in on_github(rate_comment(compared(pairs))).tables if t[0][0] == "Case"]
    assert [(row[0], row[2].split()) for row in table[1:]] == [(head.name, ["20.00", "µs"])]


def test_long_names_keep_the_parameters_that_tell_them_apart():
    shape = "layer-norm-modulation[length={},provider=triton,batch_size=4,embed_dim=3072]"
    pairs = [pair(shape.format(n), 10, 10 if n % 2 else 20) for n in range(1, 6)]
    assert "in `layer-norm-modulation[length=2,…]` and `layer-norm-modulation[length=4,…]`" in (
        rate_comment(compared(pairs))
    )


def test_operators_with_one_rival_each_share_a_column():
    _, rows = beside(["our_add[N=8]", "our_mul[N=8]"], ["torch_add[N=8]", "torch_mul[N=8]"])
    assert rows[0] == ["Case", "Ours", "Its rival"]
    assert [row[2][:8] for row in rows[1:]] == ["20.00 µs"] * 2


def test_a_rival_of_another_size_is_only_listed():
    page, rows = beside(["f[N=8]"], ["f[N=1]"])
    assert not rows
    assert "f[N=1] at 20.00 µs" in page.unfolded


def test_a_wrong_kernel_beats_no_rival():
    _, rows = beside(["f[by=us]"], ["f[by=torch]"], [breaks("f[by=us]")])
    assert rows[1] == ["f[by=us]", "10.00 µs wrong result", "20.00 µs"]


def test_a_higher_rate_is_the_faster_one():
    ours, theirs = pair("f[by=us]", 10, 10, "img/s"), pair("f[by=them]", 30, 30, "img/s")
    theirs = [replace(case, rival=True) for case in theirs]
    assert "ours is 3.0× slower" in rate_comment(compared([ours, theirs]))


def skipped(**fields):
    return [Case("fp8", suite="gpu", skipped=True, **{"device": H100, **fields})] * 2


@pytest.mark.parametrize(
    ("more", "checks", "head", "mark", "words"),
    [
        ([skipped()], [], {}, "✅", "all of gpu was skipped"),
        ([skipped(device="B")], [], {}, "❔", "no gating case was compared on B"),
        ([pair("torch", 1, 1, suite="gpu", rival=True)], [], {}, "❔", "only rivals ran in gpu"),
        ([], [(Check("a", "passed"), None)], {}, "❔", "the accuracy of 1 case is not known"),
        ([], [], {"quick": True}, "❔", "only a quick look"),
    ],
)
def test_the_headline_says_what_was_not_checked(more, checks, head, mark, words):
    comparison = compared([pair("a", 1, 1), *more], checks, head=head)
    line = "".join(rate_document(comparison).headline)
    assert (line[0], comparison.conclusion == "success") == (mark, mark == "✅")
    assert words in line


def test_long_names_show_where_they_differ():
    names = [f"norm[{'hidden=4096,' * 6}x={x}]" for x in (1, 2)]
    rows = on_github(rate_comment(compared([pair(name, 1, 2) for name in names]))).rows
    assert sorted(row["Test"] for row in rows) == [f"{names[0]}\nx=1", f"{names[1]}\nx=2"]
