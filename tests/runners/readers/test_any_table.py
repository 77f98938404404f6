"""Tables of parameters and metrics that belong to no tool."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import warpwatch
from tests import support
from warpwatch.errors import WarpwatchError
from warpwatch.runners.readers import Document, read_pair
from warpwatch.runners.readers.files import read_document
from warpwatch.runners.readers.tables import layout
from warpwatch.runners.readers.tables.generic import TableReader

HEADER = ["kernel", "seq len", "Time (us)", "GB/s", "speedup"]
LAYOUTS = {
    "commas": lambda rows: [",".join(row) for row in rows],
    "semicolons": lambda rows: [";".join(row).replace(".", ",") for row in rows],
    "tabs": lambda rows: ["\t".join(row) for row in rows],
    "markdown": lambda rows: [f"| {' | '.join(r)} |" for r in (rows[0], ["--"] * 5, *rows[1:])],
    "box": lambda rows: [line for r in rows for line in ("├───┼───┤", f"│ {' │ '.join(r)} │")],
    "aligned": lambda rows: ["".join(cell.rjust(16) for cell in row) for row in rows],
}


def figures(run):
    return {case.name: (*case.values, case.unit) for case in run.cases}


@pytest.fixture
def judge(tmp_path):
    def judge(text, **options):
        (tmp_path / "pasted").write_text(text)
        rows = warpwatch.compare(tmp_path / "pasted", **options).to_dict()["cases"]
        return {row["name"]: row["verdict"] for row in rows}

    return judge


@pytest.mark.parametrize("style", LAYOUTS)
@settings(max_examples=15)
@given(
    times=st.dictionaries(st.integers(1, 99_999), st.integers(1, 10**7), min_size=1, max_size=4),
    order=st.permutations(range(5)),
    gap=st.sampled_from(["\n", "\n\n"]),
)
def test_no_layout_or_order_of_columns_changes_a_name_or_a_figure(style, times, order, gap):
    rows = [["scan", str(n), f"{time / 100:.2f}", str(time), "1.5x"] for n, time in times.items()]
    lines = LAYOUTS[style]([[row[place] for place in order] for row in (HEADER, *rows)])
    run = read_document(Document("file", gap.join(["Results", *lines, "Done.\n"])))
    assert figures(run) == {f"scan seq len={n}": (time / 100, "us") for n, time in times.items()}
    assert not run.notes


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "case|head_dim|baseline (ms)\n-|-|-\ndecode|64|1.25\n",
            {"decode head_dim=64": (1.25, "ms")},
        ),
        (
            "op,bs,torch_ms,ours_ms\na,3,2.5,1.5\n",
            {"torch a bs=3": (2.5, "ms"), "ours a bs=3": (1.5, "ms")},
        ),
        ("op,min_ms,mean_ms,median_ms,peak MB\na,1,3,2,9\n", {"a": (2, "ms")}),
        ("op,time\n,(us)\na,1.5\n", {"a": (1.5, "us")}),
        ("op,trial,time (s)\na,1,1.5\na,2,1.75\nTotal,3,3.25\n", {"a": (1.5, 1.75, "s")}),
        (
            "| op | N | t |\n|-|-|-|\n| `a<int>` | 1 | **2 ms** |\n| | 2 | 1.5 s |\n",
            {"a<int> N=1": (2, "ms"), "a<int> N=2": (1.5, "s")},
        ),
        ("name,value,unit\na,1.5,GB/s\n", {"a": (1.5, "GB/s")}),
        ('shape,ms\n"1,256,64",1.5\n', {"1,256,64": (1.5, "ms")}),
        ("op,checksum,cycles,us,ai\na,0x1f,1234,1.5,13\n", {"a": (1.5, "us")}),
        ("op,passed,ms\na,1,1.5\nb,0,0.5\n", {"a": (1.5, "ms"), "b": ("",)}),
        ("M,block_m,us1,err1,us2,us\n8,64,7.5,0,4.0,11.5\n", {"M=8": (11.5, "us")}),
        ("M,iters,time_ms,tflops\n8,1733,1.500000,2.500000\n", {"M=8": (1.5, "ms")}),
        ("   M  time_us  speedup\n0  8      1.5     1.25\n", {"M=8": (1.5, "us")}),
        ("M,causal,ms\n8,True,1.5\n", {"causal=True M=8": (1.5, "ms")}),
        (
            "op,pre-process ms,lm head ms\na,1.5,2.5\n",
            {"pre process a": (1.5, "ms"), "lm head a": (2.5, "ms")},
        ),
        (
            "routine,Median Time,TFLOPS,m,power_draw\nmm,1.5,14.25,8,312.456\n",
            {"mm m=8": (1.5, "ms")},
        ),
        (
            "Operation,Disposition,m,alpha,Runtime (us),GiB/s\nsgemm,passed,8,1.23456,1.5,11.5\n",
            {"sgemm alpha=1.23456 m=8": (1.5, "us")},
        ),
        (
            "Benchmark,Device,Device Name,Skipped,GPU Time (ms),Rate (GB/s)\nb,0,X,No,1.5,7.5\n",
            {"b Device=0": (1.5, "ms")},
        ),
        ("N time_us GB/s\n64 1.5 20\n", {"N=64": (1.5, "us")}),
        (
            "Packed\nN,ms\n8,1.5\n\nStrided\nN,ms\n8,2.5\n",
            {"Packed N=8": (1.5, "ms"), "Strided N=8": (2.5, "ms")},
        ),
    ],
)
def test_names_and_figures_are_told_apart(read, text, expected):
    assert figures(read(text)) == expected


def test_a_column_in_doubt_stays_out_of_the_name_and_is_pointed_out(read):
    run = read("op,foo,ms\na,1237,1.5\nb,4111,2.5\n")
    assert [case.name for case in run.cases] == ["a", "b"]
    [note] = run.notes
    assert "'foo'" in note
    assert "--name-column" in note


def test_a_doubt_that_would_pool_two_cases_is_refused_until_it_is_settled(read):
    text = "op,foo,ms\na,1237,1.5\na,4111,2.5\n"
    with pytest.raises(WarpwatchError, match=r"under 'foo' are inputs or results.*--name-column"):
        read(text)
    run = read(text, reader=TableReader(["op", "foo"]))
    assert list(figures(run)) == [
        "a foo=1237",
        "a foo=4111",
    ]
    with pytest.raises(WarpwatchError, match=r"no column is titled 'fo'.*'foo'"):
        read(text, reader=TableReader(["fo"]))


def test_a_row_that_failed_has_no_time(read):
    run = read("op,ms,status\na,0.1,FAILED\nb,OOM,\nc,1.5,ok\n")
    assert [(case.failures, case.values) for case in run.cases] == [(1, []), (1, []), (0, [1.5])]


def test_an_error_past_its_tolerance_fails(read):
    run = read("op,ms,error,tolerance\na,1.5,0.25,0.01\nb,1.5,0.001,0.01\n")
    assert [(each.status, each.error) for each in run.checks] == [
        ("failed", 0.25),
        ("passed", 0.001),
    ]


def test_too_long_a_table_is_refused(read, monkeypatch):
    monkeypatch.setattr(layout, "MAX_LINES", 2)
    with pytest.raises(WarpwatchError, match="limit of 2 lines"):
        read("op,ms\na,1.5\nb,2.5\n")


def test_one_name_on_two_devices_is_two_cases(read):
    header = "kernel_name,metric_unit,x_name,x_value,y_value_50,gpu_name\n"
    run = read(f"{header}rope,ms,T,8,1.5,A100\nrope,ms,T,8,0.5,H100\n")
    assert [(case.device, case.values) for case in run.cases] == [("A100", [1.5]), ("H100", [0.5])]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("| BS | Baseline, us | Optimized, us |\n|-|-|-|\n| 8 | 11 | 6 |\n", {"BS=8": "faster"}),
        (
            "| T | main | this PR | latency |\n|-|-|-|-|\n| 8 | 1 ms | 1.2 ms | +20% |\n",
            {"T=8": "slower"},
        ),
        ("Test,t/s master,t/s my-branch\npp512,100.5,80.5\n", {"pp512": "slower"}),
        ("M,N,before,after,speedup\n1,2,4.0,2.0,2.0x\n", {"M=1 N=2": "faster"}),
        ("M,N,before,after,speedup\n1,2,4.0,2.0,0.5x\n", {"M=1 N=2": "slower"}),
        (
            "op,fwd old ms,fwd new ms,bwd old ms,bwd new ms\na,1,1,2,3\n",
            {"fwd a": "unchanged", "bwd a": "slower"},
        ),
        ("| Metric | Old | New |\n|-|-|-|\n| TTFT (ms) | 4 | 8 |\n", {"TTFT (ms)": "slower"}),
        ("| op | time (us) |\n|-|-|\n| a | 2.75 → **2.25** |\n", {"a": "faster"}),
        ("| op | old | new |\n|-|-|-|\n| a | 2 spills | 0 spills |\n", {"a": "incomparable"}),
        ("op,before,after,gain\na,4.0,5.0,+25%\n", {"a": "faster"}),
        ("op,before,after,gain\na,5.0,4.0,20%\n", {"a": "faster"}),
        ("op,before,after,gain\na,5.0,4.0,-20%\n", {"a": "incomparable"}),
        ("op,baseline ms,this diff ms\na,4,5\n", {"a": "slower"}),
        ("M,fused (us),plain (us),Speedup\n8,2.0,3.0,1.5x\n", {"M=8": "faster"}),
        ("M,fused GB/s,plain GB/s,Speedup\n8,2.0,3.0,0.67x\n", {"M=8": "slower"}),
        (
            "version,M,ms\nmain,8,1.5\nmain,16,3\nthis PR,16,2\nthis PR,8,2.5\n",
            {"M=8": "slower", "M=16": "faster"},
        ),
        ("### Before\nM,ms\n8,1.5\n\n**After (v1.2):**\nM,ms\n8,2.5\n", {"M=8": "slower"}),
        (
            "New kernel\n\nOn main:\n ADD(type=f32): 9 runs - 8.5 us/run\n"
            "With this PR:\n ADD(type=f32): 9 runs - 4.5 us/run\n",
            {"ADD(type=f32)": "faster"},
        ),
        (
            "metric,old,new\nTPOT,8 ms,4 ms\nTTFT,9 ms,9 ms\nOutput tok/s,5.5,9.5\n",
            {"TPOT": "faster", "TTFT": "unchanged", "Output tok/s": "faster"},
        ),
        (
            "metric,old,new\nTPOT,8 ms,4 ms\nrate,4 req/s,2 req/s\nserved,5,9\nlost,0,0\n",
            {"TPOT": "faster", "rate": "slower", "served": "incomparable", "lost": "skipped"},
        ),
        ("op,old,new\na,100 GB/s,100 Gb/s\n", {"a": "slower"}),
    ],
)
def test_a_table_from_a_pull_request_is_judged(judge, text, expected):
    assert judge(text) == expected


def test_a_count_of_heads_is_no_side(judge):
    with pytest.raises(WarpwatchError, match="no table with both sides"):
        judge("| case | head_dim | baseline (ms) |\n|-|-|-|\n| decode | 64 | 1.25 |\n")


def test_a_table_with_both_sides_takes_a_unit_and_no_other_reader(judge):
    text = "Test,Old,New\na,10,20\n"
    assert (judge(text), judge(text, unit="ms")) == ({"a": "incomparable"}, {"a": "slower"})
    for reader, message in (("nonsense", "No reader is named"), ("nsys", "no other reader")):
        with pytest.raises(WarpwatchError, match=message):
            judge(text, reader=reader)


def test_sides_that_are_unclear_can_be_named(tmp_path):
    (tmp_path / "f").write_text("op,base ms,v1 ms,v2 ms\na,2,1,4\n")
    refused = support.warpwatch("compare", tmp_path / "f")
    assert refused.returncode == 2
    assert "'v1 ms', 'v2 ms'" in refused.stderr
    options = ("--value-column", "base ms", "--value-column", "v2 ms", "--format", "json")
    [row] = json.loads(support.warpwatch("compare", tmp_path / "f", *options).stdout)["cases"]
    assert row["change"] == -0.5


@pytest.mark.parametrize("speedup", ["1.0x", "7.0x"])
def test_a_speedup_that_fits_both_ways_or_neither_names_no_sides(judge, speedup):
    with pytest.raises(WarpwatchError, match="among 'fused ms', 'plain ms'"):
        judge(f"M,fused ms,plain ms,speedup\n8,2.0,2.0,{speedup}\n")


def test_two_runs_in_one_file_are_not_read_as_one_without_a_word(read):
    line = " ADD(type=f32): 9 runs - 8.5 us/run\n"
    assert "warpwatch compare" in read(f"Before:\n{line}After:\n{line}").notes[0]


def test_a_padded_cell_does_not_shift_a_row_with_an_empty_one(read):
    text = (
        "         input     a-latency    a-tflops    b-latency\n"
        "--------------  ------------  ----------  -----------\n"
        "8 |     causal           1.5                      2.5\n"
    )
    assert figures(read(text)) == {"a 8 | causal": (1.5, "ms"), "b 8 | causal": (2.5, "ms")}


@pytest.mark.parametrize("step", [1, -1])
def test_kernels_with_one_shortened_name_stay_apart_in_any_order(read, step):
    rows = ["60,90,3,30,scan<…\n", "40,80,8,10,scan<…\n"][::step]
    run = read("Time (%),Total Time (ns),Instances,Avg (ns),Name\n" + "".join(rows))
    assert figures(run) == {"scan<…": (30, "ns"), "scan<… #2": (10, "ns")}
    assert "numbered" in run.notes[0]


@pytest.mark.parametrize(
    ("title", "given", "name"),
    [
        ("Kernel_Name", "__omp_offloading_3a_4b1_step_l9", "__omp_offloading_step_l9"),
        ("Function", "hipMalloc", "hipMalloc"),
    ],
)
def test_a_trace_gives_the_time_between_two_readings_of_a_clock(read, title, given, name):
    row = f"{given},9000000000000000001.5,9000000000000000008"
    text = f"{title},Start_Timestamp,End_Timestamp\n{row}\n{row}"
    assert figures(read(text)) == {name: (6.5, 6.5, "ns")}
    assert figures(cut := read(text[:-1])) == {name: (6.5, "ns")}
    assert cut.missing


def test_a_cut_in_the_last_error_is_no_pass(read):
    assert read("op,ms,tol,max_err\na,1.5,0.01,0.002\nb,1.5,0.01,0.0").missing


@pytest.mark.parametrize(
    ("title", "cells"),
    [
        ("allclose", ("True", "False")),
        ("vs torch", ("OK", "MISMATCH")),
        ("ref", ("✅ PASS (1e-4)", "FAIL (0.3)")),
    ],
)
def test_a_verdict_counts_under_other_titles_than_status(read, title, cells):
    run = read("op,ms,{}\na,1.5,{}\nb,0.5,{}\n".format(title, *cells))
    assert [check.status for check in run.checks] == ["passed", "failed"]


@pytest.mark.parametrize(
    ("titles", "cells", "wrong"),
    [
        ("status", "FAIL", True),
        ("status", "❌", False),
        ("old status,new status", "PASS,FAIL", True),
        ("old status,new status", "FAIL,FAIL", False),
    ],
)
def test_a_status_beside_both_sides_can_fail_the_head(tmp_path, titles, cells, wrong):
    path, passing = tmp_path / "table.csv", cells.replace("FAIL", "PASS")
    path.write_text(f"op,old_us,new_us,{titles}\na,9.5,4.5,{cells}\nb,9.5,9.5,{passing}\n")
    assert [check.status for check in read_pair(path)[1].checks] == ["failed"] * wrong


def test_a_gain_with_an_error_past_its_tolerance_is_a_failure(tmp_path):
    (tmp_path / "f").write_text("op,old us,new us,max_err,tol\na,9,5,0.5,0.01\nb,9,5,0.001,0.01\n")
    comparison = warpwatch.compare(tmp_path / "f")
    assert [row.wrong for row in comparison.rows] == [True, False]
    assert comparison.exit_status == 1


@pytest.mark.parametrize(
    "text",
    [
        "  scan (8, 1, 1)x(32, 1, 1), Device 0, CC 9.0, Invocations 4\n"
        "    Elapsed Cycles    cycle 1,000 3,000 2,000\n"
        "    Duration             ns  5.00  9.00  7.00\n",
        "Kernel Name,Invocations,Metric Name,Metric Unit,Minimum,Maximum,Average\n"
        "scan,4,Elapsed Cycles,cycle,1000,3000,2000\nscan,4,Duration,ns,5,9,7\n",
        "TID,Count,TAvg (ns),KAvg (ns),KMax (ns),Kernel Name\n4711,4,20,7,9,scan\n",
        "Kernel_Name,Counter_Name,Counter_Value,Start_Timestamp,End_Timestamp\n"
        "scan,WAVES,64,100,107\nscan,CYCLES,999,100,107\n",
    ],
)
def test_a_profilers_other_reports_give_a_kernel_once(read, text):
    assert figures(read(text)) == {"scan": (7, "ns")}


def test_a_verdict_counts_in_the_first_column_too(read):
    run = read("status,op,ms\nok.,a,1.5\nFAIL,b,0.5\n")
    assert {check.name: check.status for check in run.checks} == {"a": "passed", "b": "failed"}


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("op,tol,ms,rel_err\ncg,0.1,1.5,0.2\ncg,0.01,3.5,0.02\n", ["cg tol=0.1", "cg tol=0.01"]),
        ("op,mode,ms\nparse,pass,1.5\nparse,fail,3.5\n", ["parse mode=pass", "parse mode=fail"]),
        ("N,Triton MSE,Torch MSE\n8.0,1.5,2.5\n", ["Triton MSE N=8", "Torch MSE N=8"]),
    ],
)
def test_an_input_or_a_kernel_may_sound_like_a_check(read, text, names):
    run = read(text)
    assert [case.name for case in run.cases if case.values] == names
    assert all(check.status == "passed" for check in run.checks)


@pytest.mark.parametrize(
    "text",
    [
        "model,batch,ms\nbert-base,1,1.5\nopt-125m,1,2.5\n",
        "## Main loop\nop,ms\na,1.5\n\n## New allocator\nop,ms\na,2.5\n",
        "## PR reverted\nop,ms\na,1.5\n\n## Main\nop,ms\na,2.5\n",
        "op,v1 ms,v2 ms,improvement\na,100,90,-10%\n",
    ],
)
def test_sides_are_not_made_up(judge, text):
    with pytest.raises(WarpwatchError, match="no table with both sides"):
        judge(text)


@pytest.mark.parametrize("cells", ["0.001,0.01,FAIL", "0.5,0.01,ok"])
def test_a_wrong_row_of_the_head_is_no_gain(tmp_path, cells):
    text = f"op,version,ms,max_err,tol,status\na,old,2.5,0.001,0.01,ok\na,new,1.5,{cells}\n"
    (tmp_path / "f").write_text(text)
    assert warpwatch.compare(tmp_path / "f").exit_status == 1


def test_a_repeated_table_and_another_tools_timings_are_pointed_out(read):
    assert "samples of one case" in read("op,ms\na,1.5\nop,ms\na,1.9\n").notes[0]
    text = " ADD(type=f32): 9 runs - 8.5 us/run\nTime (%),Total Time (ns),Avg (ns),Name\n9,8,7,a\n"
    assert "left out what test-backend-ops timed" in read(text).notes[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("op,Median head/base\na,0.9943\n", "format is not known"),
        ("op,time_us,max_err\n", "holds no results"),
    ],
)
def test_a_table_of_ratios_or_without_rows_gives_no_case(read, text, message):
    with pytest.raises(WarpwatchError, match=message):
        read(text)
