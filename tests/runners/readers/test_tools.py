import json
import re
from contextlib import suppress

import pytest
from click.testing import CliRunner

from tests.runners.readers import outputs
from tests.runners.readers.outputs import EXAMPLES, GEMM, blas, google, google_json, tensile
from warpwatch.baselines.comparison import compare_runs
from warpwatch.cli.read import read as read_command
from warpwatch.errors import WarpwatchError
from warpwatch.runners.readers.pattern import PatternReader
from warpwatch.runners.readers.registry import BUILT_IN


def results(run):
    return {
        case.name: "failed"
        if case.failures
        else "skipped"
        if case.skipped
        else (case.unit, case.values)
        for case in run.cases
    }


@pytest.mark.parametrize("name", EXAMPLES)
def test_each_tool_is_detected_and_read(read, name):
    example = EXAMPLES[name]
    run = read(example.text)
    assert results(run) == example.cases
    assert {check.name: check.status for check in run.checks} == example.checks
    assert not any(case.values for case in run.cases if case.failures)
    assert not run.missing
    assert run == read(example.text, reader=name.split()[0])


@pytest.mark.parametrize("name", EXAMPLES)
@pytest.mark.parametrize(
    "stamp",
    [
        "2026-03-04T05:06:07.1234567Z ",
        "job\tstep\t2026-03-04T05:06:07.1Z ",
        "[05:06:07] ",
        "05:06:07 ",
    ],
)
def test_a_ci_log_reads_like_the_plain_output(read, name, stamp):
    text = EXAMPLES[name].text
    logged = "".join(f"{stamp}\x1b[32m{line}\x1b[0m\r\n" for line in text.splitlines())
    assert read(logged.encode("utf-16")) == read(text)


def test_help_lists_every_reader():
    shown = CliRunner().invoke(read_command, ["--help"]).output.partition("Readers:")[2]
    assert set("".join(shown.split()).rstrip(".").split(",")) == set(BUILT_IN)


@pytest.mark.parametrize(
    "newer",
    [
        blas(extra={"swizzle_a": 0, "rotating_buffer": 512, "not_invented_yet": 7}),
        blas(extra={"lowest_avg_freq": 1400}, after={"efficiency": 0.4, "status": "converged"}),
        blas(prefix="[0]", a_type=None, b_type=None, c_type=None, d_type="fp16_r"),
        blas(prefix="", ldd=64, stride_a=1024),
    ],
)
def test_a_gemm_keeps_its_name_when_columns_come_and_go(read, newer):
    assert [case.name for case in read(newer).cases] == [GEMM]


def test_gemms_that_differ_in_any_argument_stay_apart(read):
    text = blas(lda=128) + blas(extra={"rotating_buffer": 0}) + blas(extra={"rotating_buffer": 512})
    assert list(results(read(text))) == [
        "TN m=64 n=32 k=16 lda=128 f16_r",
        f"{GEMM} rotating_buffer=0",
        f"{GEMM} rotating_buffer=512",
    ]


def test_the_best_valid_solution_counts_once_and_is_named(read):
    def tried(rank, us, atol="1e-05"):
        pair = blas(prefix=f"[{rank}]:", us=us, extra={"splitK": rank}, after={"atol": atol})
        return f"{pair}    --Solution index: {rank}\n    --Solution name:  kernel{rank}\n"

    run = read(tried(0, 20) + tried(1, 5, "failed") + tried(2, 10) + "Winner: \n" + tried(2, 10))
    assert results(run) == {GEMM: ("us", [10])}
    assert run.cases[0].solution == "kernel2"
    assert [check.status for check in run.checks] == ["failed"]


@pytest.mark.parametrize("time", ["0", "-nan", "inf", "-3.5"])
def test_an_impossible_time_is_a_failure(read, time):
    assert results(read(blas(us=time))) == {GEMM: "failed"}


def test_a_renamed_tensile_solution_is_the_same_case(read):
    [old], [new] = (read(tensile("8,8,1,8", name, "PASSED", 2)).cases for name in ("MT8", "MT16"))
    assert old.name == new.name
    assert (old.solution[-3:], new.solution[-4:]) == ("MT8", "MT16")


def test_tensile_does_not_pick_a_winner_across_data_types(read):
    text = tensile("8,8,1,8", "MT8", "PASSED", 2) + tensile("8,8,1,8", "MT8", "PASSED", 9, "DB")
    assert [(case.name.split()[-1], case.values) for case in read(text).cases] == [
        ("type=HHS", [2]),
        ("type=DB", [9]),
    ]


def test_runs_of_one_model_with_other_options_are_not_pooled(read):
    first = EXAMPLES["trtexec"].text.partition(
        "&&&& RUNNING TensorRT.trtexec [TensorRT v100100] # trtexec --onnx=m/big"
    )[0]
    assert list(results(read(first + first.replace("--fp16", "--int8")))) == [
        "net.onnx --fp16",
        "net.onnx --int8",
    ]
    assert results(read(first * 2)) == {"net.onnx": ("ms", [1.25, 1.25])}


def test_the_drivers_status_lines_may_follow_its_report(read):
    text = f"Batch size: 2\nRate: 5/sec\n{outputs.DRIVER}Running [ V ]: driver perf a.onnx\n"
    assert results(read(text)) == {"a.onnx": ("inferences/s", [5])}


def test_timings_of_one_model_at_two_batches_are_not_pooled(read):
    log = "Running [ V ]: driver time a.onnx --batch {0}\nTotal time: {0}ms\n"
    assert results(read(log.format(8))) == {"a.onnx": ("ms", [8])}
    assert results(read(log.format(1) + log.format(8))) == {
        "a.onnx batch=1": ("ms", [1]),
        "a.onnx batch=8": ("ms", [8]),
    }


def test_a_case_that_a_pattern_finds_skipped_keeps_its_batch(read):
    reader = PatternReader(r"(?P<case>\w+) (?P<batch>\d+) (?P<value>\S+) (?P<status>\w+)")
    cases = read("a 1 2.5 ok\na 64 - skip\n", reader=reader).cases
    assert [(case.batch, case.skipped) for case in cases] == [(1, False), (64, True)]


def test_an_error_that_is_not_a_number_is_the_worst_one(read):
    [check] = read("FAILED: a\nRMS Error: -nan\nFAILED: a\nRMS Error: 0.5\n").checks
    assert (check.status, check.error) == ("failed", None)


def test_console_counters_use_the_base_that_the_library_meant(read):
    text = "BM_a 1 ns 1 ns 9 bytes_per_second=2G/s items_per_second=2G/s other=2Ki\n"
    [case] = read(outputs.GOOGLE_HEADER + text).cases
    assert [metric.value for metric in case.metrics.values()] == [1, 2 * 2**30, 2e9, 2048]


@pytest.mark.parametrize(
    "text",
    [
        google_json(google("BM_zip/0", 5, label="html (22.24 %)")),
        'name,iterations,real_time,cpu_time,label\n"BM_zip/0",9,5,5,"html (22.24 %)"\n',
        outputs.GOOGLE_HEADER + "BM_zip/0 5 ns 5 ns 9 html (22.24 %)\n",
        outputs.GOOGLE_HEADER + "BM_zip/0 5 ns 5 ns 9 bytes_per_second=2G/s html (22.24 %)\n",
        "Benchmark Time CPU Iterations ratio\nBM_zip/0 5 ns 5 ns 9 4.5 html (22.24 %)\n",
    ],
)
def test_a_google_benchmark_keeps_its_label_apart_from_its_name(read, text):
    assert [(case.name, case.label) for case in read(text).cases] == [
        ("BM_zip/0", "html (22.24 %)")
    ]


@pytest.mark.parametrize(
    "text",
    [
        "case,value,unit\ncopy,217,us\ncopy,52,ns\n",
        "case,value,unit\ncopy,5,ms\ncopy,200,img/s\n",
        google_json(google("copy", 217, "us"), google("copy", 52)),
        google_json(google("copy", 5, family_index=0), google("copy", 5, family_index=1)),
        google_json(*({"name": "copy", "real_time": time} for time in (217000, 52))),
        outputs.GOOGLE_HEADER + "copy 217 us 217 us 10\ncopy 52 ns 52 ns 10\n",
        outputs.GOOGLE_HEADER + "copy 50 ns 50 ns 10\ncopy 52 ns 52 ns 10\nfill 1 ns 1 ns 10\n",
        json.dumps({"results": [{"command": "copy", "mean": mean} for mean in (1, 2)]}),
        json.dumps(
            {"machine_info": {}, "benchmarks": [{"name": "copy", "stats": {"median": 1}}] * 2}
        ),
    ],
)
def test_two_benchmarks_with_one_name_are_refused(read, text):
    with pytest.raises(WarpwatchError, match="'copy' is a duplicate"):
        read(text)


def test_one_name_in_two_suites_is_two_cases(read):
    run = read("suite,case,value,unit\nhost,copy,217,us\ndevice,copy,52,ns\n")
    assert [(case.suite, case.values) for case in run.cases] == [("host", [217]), ("device", [52])]


def test_two_runs_in_one_log_give_two_samples(read):
    log = (outputs.GOOGLE_HEADER + "copy 50 ns 50 ns 10\nfill 1 ns 1 ns 10\n") * 2
    assert results(read(log))["copy"] == ("ns", [50, 50])


def test_a_crashed_test_fails_and_the_rest_are_not_passed(read):
    run = read("[==========] Running 9 tests from 1 test suite.\n[ RUN      ] A.one\nboom\n")
    assert [check.status for check in run.checks] == ["failed", "unknown"]
    assert run.missing


def test_a_unit_can_be_given_where_the_file_has_none(read):
    assert {case.unit for case in read(EXAMPLES["triton"].text, unit="ms").cases} == {"ms"}
    assert read(blas(), unit="GB/s").cases[0].unit == "us"


def test_rows_that_pandas_left_out_are_noted(read):
    run = read(
        "a:\n       N    Triton\n0    1.0  2.500000\n..   ...       ...\n99  64.0  7.500000\n"
    )
    assert list(results(run)) == ["a Triton N=1", "a Triton N=64"]
    assert re.search("left out rows", run.notes[0])


def test_a_tensile_log_cut_among_solutions_is_not_compared_with_a_whole_one(read):
    rows = [
        tensile(size, f"MT{place}", "PASSED", 9 - 4 * place, place=place)
        for size in ("8,8,1,8", "16,16,1,16")
        for place in range(3)
    ]
    comparison = compare_runs(read("".join(rows)), read("".join(rows[:-1])))
    assert [row.verdict for row in comparison.rows] == ["unchanged", "incomparable"]
    assert comparison.exit_status == 3
    assert not read("".join(rows[:-1]) + "clientExit=0 (PASS)\n").missing


def test_a_list_of_tensile_winners_is_whole(read):
    assert not read("".join(tensile(n, "MT8", "PASSED", 2, place=1) for n in "12")).missing


def test_a_pytest_log_that_ends_before_it_names_its_failures_is_refused(read):
    text = EXAMPLES["pytest-benchmark console"].text.replace("_____ TestOps.test_b _____", "")
    assert results(read(text))["test_b"] == "failed"
    with pytest.raises(WarpwatchError, match="does not say which"):
        read(text.partition("FAILED")[0])


def test_a_blas_header_without_its_values_counts_as_missing(read):
    assert read(blas() + blas(m=8).splitlines(True)[0]).missing


@pytest.mark.parametrize(
    "verdict",
    [
        "Reading: a.onnx\nFAILED: a.onnx\nRMS Error: 0.5\nMax diff: 2\n",
        "FAILED: MIGraphX is not within tolerance.\n",
        EXAMPLES["googletest totals"].text,
    ],
)
@pytest.mark.parametrize("timing", ["Reading: a.onnx\nRate: 5/sec\nTotal time: 200ms\n", blas()])
def test_timings_do_not_hide_a_failed_check_in_the_same_log(read, verdict, timing):
    for text in (verdict + timing, timing + verdict):
        run = read(text)
        assert [check.status for check in run.checks] == ["failed"]
        assert results(run) == results(read(timing))


def test_two_csv_runs_in_one_log_give_two_samples(read):
    log = 'name,iterations,real_time,cpu_time,time_unit\n"a",9,5,5,ns\n"b",9,6,6,ns\n' * 2
    assert results(read(log)) == {"a": ("ns", [5, 5]), "b": ("ns", [6, 6])}


@pytest.mark.parametrize(("last", "names"), [("Total,3,", "ab"), ("total,3,ms", [*"ab", "total"])])
def test_a_spreadsheets_totals_are_no_case(read, last, names):
    assert list(results(read(f"case,value,unit\na,1,ms\nb,2,ms\n{last}\n"))) == list(names)


def test_a_failure_outside_any_test_is_no_pass(read):
    run = read(
        "[ RUN      ] A.one\n[       OK ] A.one (0 ms)\n"
        "[==========] 1 test from 1 test suite ran.\n"
        "[  PASSED  ] 1 test.\n[  FAILED  ] 0 tests, listed below:\n"
    )
    assert [check.status for check in run.checks] == ["passed", "failed"]


def test_a_wrong_direction_of_a_convolution_fails_alone(read):
    verdict = "Backward Convolution Data FAILED: 0.5 > 0.0082\nMIOpenDriver:"
    run = read(EXAMPLES["miopen-driver"].text.replace("MIOpenDriver:", verdict))
    assert [bool(case.failures) for case in run.cases[:3]] == [False, True, False]
    assert run.cases[0].solution == "107/ConvAsm"
    assert (run.checks[1].status, run.checks[1].metrics["error"].value) == ("failed", 0.5)


REPEATING = {"samples", "table", "ncu console", "trtexec before 7"}
"""Nothing marks the start of their runs."""


@pytest.mark.parametrize("name", sorted(EXAMPLES.keys() - REPEATING))
def test_two_runs_in_one_file_are_never_taken_for_one_in_silence(read, name):
    text = "run,problem-sizes\n" * (name == "tensile") + EXAMPLES[name].text
    once = read(text)
    assert "several runs" not in "".join(once.notes)
    with suppress(WarpwatchError):  # Some formats list each benchmark once.
        notes = "".join(read(f"{text}\n{text}").notes)
        assert re.search("several runs|only its first JSON", notes) or not once.cases
