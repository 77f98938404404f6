"""Output in each tool's layout, with made-up numbers, and what should be read from it."""

import json
from typing import NamedTuple

FAILED, SKIPPED = "failed", "skipped"


class Example(NamedTuple):
    text: str
    cases: dict = {}  # noqa: RUF012
    """By name: the unit and values, or FAILED or SKIPPED."""
    checks: dict = {}  # noqa: RUF012


def blas(*, prefix="[0]:", us="12.5", extra=None, after=None, **changes):
    """A pair of lines from hipblaslt-bench."""
    columns = {"transA": "T", "transB": "N", "batch_count": 1, "m": 64, "n": 32, "k": 16}
    columns |= {"alpha": 1, "lda": 16, "beta": 0, "ldb": 16, "ldc": 64}
    columns |= dict.fromkeys(("a_type", "b_type", "c_type", "d_type"), "f16_r")
    columns |= changes | (extra or {}) | {"hipblaslt-Gflops": 5.2, "us": us} | (after or {})
    columns = {name: value for name, value in columns.items() if value is not None}
    return f"{prefix}{','.join(columns)}\n    {','.join(map(str, columns.values()))}\n"


def tensile(size, solution, verdict, time, types="HHS", place=2):
    name = f"Cijk_Ailk_Bljk_{types}_BH_{solution}"
    return f'0,0/1,{place}/2,Contraction_l_Ailk,"({size})",{name},{verdict},{time},812.5,,0.9,nan\n'


def google(name, time, unit="ns", **more):
    entry = {"name": name, "run_name": name, "run_type": "iteration", "repetition_index": 0}
    return entry | {"real_time": time, "cpu_time": 1.0, "time_unit": unit} | more


def google_json(*entries):
    return json.dumps({"context": {"num_cpus": 2}, "benchmarks": entries}, indent=1) + "\n"


def nvbench_state(name, seconds=None, tag="nv/cold/time/gpu/mean", **more):
    data = [{"name": "value", "type": "float64", "value": str(seconds)}]
    summaries = seconds and [{"tag": tag, "hint": "duration", "data": data}]
    return {"name": name, "device": 0, "summaries": summaries, "is_skipped": not seconds} | more


def llama(**fields):
    row = {"build_commit": "abc1234", "model_type": "tiny Q8_0", "n_prompt": 64, "n_gen": 0}
    return row | {"flash_attn": False, "avg_ts": 150.5} | fields


GOOGLE_HEADER = "Benchmark        Time             CPU   Iterations UserCounters...\n-----\n"
GEMM = "TN m=64 n=32 k=16 f16_r"
SIZE = "Contraction_l_Ailk (64,64,1,32)"
DRIVER = "2026-05-01 10:00:00.123 [INFO] [main.cpp:9] "

EXAMPLES = {
    "samples": Example(
        "case,unit,value\na,ms,1.25\na,ms,1.75\nb,img/s,300.50\n",
        {"a": ("ms", [1.25, 1.75]), "b": ("img/s", [300.5])},
    ),
    "migraphx-perf": Example(
        f"{DRIVER}Running [ MIGraphX Version: 2.16 ]: driver perf /m/bert.onnx --batch 8\n"
        f"{DRIVER}Reading: /m/bert.onnx\nSummary:\ngpu::gemm: 3.5ms / 7 = 0.5ms, 80%\n\n"
        "Batch size: 8\nRate: 1600.25 inferences/sec\nTotal time: 4.99922ms (Min: 4.9ms)\n"
        "Total instructions time: 6.5ms\nOverhead time: 0.1ms, -1.5ms\n"
        f"{DRIVER}Running [ MIGraphX Version: 2.16 ]: driver time /m/unet.onnx\n"
        "Total time: 2.125ms\n"
        f"{DRIVER}Running [ MIGraphX Version: 2.16 ]: driver perf /m/yolo.onnx\n"
        "terminate called after throwing an instance of 'migraphx::exception'\n",
        {
            "bert.onnx": ("inferences/s", [1600.25]),
            "unet.onnx": ("ms", [2.125]),
            "yolo.onnx": FAILED,
        },
    ),
    "migraphx-verify": Example(
        f"{DRIVER}Reading: a.onnx\n{DRIVER}MIGraphX verification passed successfully.\n"
        f"{DRIVER}Reading: b.onnx\n\x1b[31m{DRIVER}FAILED: b.onnx\x1b[0m\n"
        f"{DRIVER}Shape mismatch {{float_type, {{2}}}} != {{float_type, {{3}}}}\n"
        f"{DRIVER}MIGraphX verification passed successfully.\n"
        "Reading: c.onnx\nFAILED: c.onnx\nRMS Error: 0.0125\nMax diff: 1.5e+02\n",
        checks={"a.onnx": "passed", "b.onnx": FAILED, "c.onnx": FAILED},
    ),
    "migraphx-accuracy": Example(
        "| Test | Status | Result |\n|:--|:-:|:--|\n"
        "| a | :white_check_mark: | PASSED: MIGraphX meets tolerance |\n"
        "| b | :red_circle: | FAILED: MIGraphX is not within tolerance - check verbose output |\n"
        "<br /><details><summary>:x:c-1.5: ERROR - check error output</summary>oops</details>\n",
        checks={"a": "passed", "b": FAILED, "c-1.5": FAILED},
    ),
    "hipblaslt-bench": Example(
        blas(us="12.25") + blas(m=128, ldc=128, after={"atol": "failed", "rtol": "failed"}),
        {GEMM: ("us", [12.25]), "TN m=128 n=32 k=16 f16_r": FAILED},
        {"TN m=128 n=32 k=16 f16_r": FAILED},
    ),
    "rocblas-bench": Example(
        "function,N,alpha,incx,rocblas-GB/s,us\nscal,1000,(2,0),1, 12.5, 3.125\n"
        "function,N,alpha,incx,rocblas-GB/s,us,CPU-us,norm_error_1\nscal,9,2,1, 1.5, 2.5,7,nan\n",
        {"scal n=1000 alpha=(2,0)": ("us", [3.125]), "scal n=9 alpha=2": FAILED},
        {"scal n=9 alpha=2": FAILED},
    ),
    "rocblas-bench old": Example(
        "M,lda,rocblas-Gflops,us,CPU-Gflops,us,norm-error\n8,8,5.5,2.25,0.1,900,1e-07\n"
        "M,lda,rocblas-Gflops,us,CPU-Gflops,us,norm-error\n9,9,5.5,1.25,0.1,900,0.97\n"
        "N,rocblas-Gflops,rocblas-GB/s,rocblas-us\n16,1.5,3,4.75\n"
        "uplo, N, rocblas-Gflops, rocblas-GB/s, (us) \nU,32,1.5,3,5.75\n"
        "M,K,rocblas-Gflops,us,\n4,2,1.5,6.75,\n",
        {
            "m=8": ("us", [2.25]),
            "m=9": FAILED,
            "n=16": ("us", [4.75]),
            "uplo=U n=32": ("us", [5.75]),
            "m=4 k=2": ("us", [6.75]),
        },
        {"m=9": FAILED},
    ),
    "tensile": Example(
        tensile("64,64,1,32", "MT16", "FAILED", 1.5, place=0)
        + "[0] elem=0 idx=0: 0!=4\n"
        + tensile("64,64,1,32", "MT32", "PASSED", 10.25, place=1)
        + tensile("64,64,1,32", "MT64", "NO_CHECK", 11.75)
        + tensile("8,8,1,8", "MT64", "DID_NOT_SATISFY_ASSERTS", "nan"),
        {SIZE: ("us", [10.25]), "Contraction_l_Ailk (8,8,1,8)": SKIPPED},
        {f"{SIZE} Cijk_Ailk_Bljk_HHS_BH_MT16": FAILED, SIZE: "passed"},
    ),
    "tensile-csv": Example(
        "GFlops, SizeI, SizeJ, LDA, TotalFlops, WinnerGFlops, WinnerIdx, Cijk_A, Cijk_B\n"
        "0, 16, 32, 16, 99999, 250, 1, 125, 250\n1, 8, 8, 8, 99999, -1, -1, -1, -1\n",
        {"(16,32)": ("GFLOP/s", [250]), "(8,8)": FAILED},
    ),
    "primbench": Example(
        "index,name,bytes_per_second,items_per_second,noise_timeout,noise_percent\n"
        '0,"key: i32, value: f64",2.5e+11,1.25e+10,0,0.25\n',
        {"key: i32, value: f64": ("B/s", [2.5e11])},
    ),
    "google-benchmark": Example(
        google_json(
            google("copy", 10.5, bandwidth=float("nan")),
            google("copy", 11.5, repetition_index=1),
            google("copy", 0.7, run_type="aggregate", aggregate_name="stddev"),
            google("broken", 0, error_occurred=True, error_message="no device"),
            google("fp8", 0, skipped=True),
        ),
        {"copy": ("ns", [10.5, 11.5]), "broken": FAILED, "fp8": SKIPPED},
    ),
    "google-benchmark console": Example(
        GOOGLE_HEADER + "reduce_mean   12.5 us   12.0 us   100 bytes_per_second=2G/s\n"
        "sort<long long>   4.25 ms   1.00 ms   10\nsort<long long>   4.75 ms   1.00 ms   10\n"
        "sort<long long>_mean   4.50 ms   1.00 ms   2\nsort<long long>_stddev   0.3 ms   0 ms   2\n"
        "sort<long long>_cv   7.00 %   0.00 %   2\nsort<long long>_max   4.75 ms   1.00 ms   2\n"
        "bad   ERROR OCCURRED: 'it's broken'\n",
        {"reduce_mean": ("us", [12.5]), "sort<long long>": ("ms", [4.25, 4.75]), "bad": FAILED},
    ),
    "google-benchmark old console": Example(
        "Benchmark   Time(ns)    CPU(ns) Iterations\n---\ncopy/8   2500   2400   100  1.5kB/s\n",
        {"copy/8": ("ns", [2500])},
    ),
    "google-benchmark old csv": Example(
        'name,iterations,real_time,cpu_time,label\n"copy/8",100,25.5,24,\n',
        {"copy/8": ("ns", [25.5])},
    ),
    "nvbench cpu only": Example(
        "Run:  [1/1] parse\nPass: CpuOnly: 1.250000ms mean CPU, 0.50s total CPU, 400x\n",
        {"parse": ("ms", [1.25])},
    ),
    "nvbench": Example(
        json.dumps(
            {
                "devices": [{"id": 0, "name": "GPU"}],
                "benchmarks": [
                    {
                        "name": "scan",
                        "states": [
                            nvbench_state("Device=0 T=I8", 0.00125),
                            nvbench_state("T=I16", 0.5, "nv/cpu_only/time/cpu/mean"),
                            nvbench_state("Device=0 T=F8", skip_reason="not supported"),
                            nvbench_state("Device=0 T=F64", skip_reason="Unexpected error: OOM"),
                        ],
                    }
                ],
            }
        ),
        {
            "scan Device=0 T=I8": ("s", [0.00125]),
            "scan T=I16": ("s", [0.5]),
            "scan Device=0 T=F8": SKIPPED,
            "scan Device=0 T=F64": FAILED,
        },
    ),
    "nvbench log": Example(
        "Run:  [1/2] scan [Device=0 N=2^10]\nPass: Cold: 0.125000ms GPU, 0.150000ms CPU, 40x \n"
        "Pass: Batch: 0.100000ms GPU, 41x\nRun:  [2/2] scan [Device=0 N=2^30]\nFail: no memory\n",
        {"scan Device=0 N=2^10": ("ms", [0.125]), "scan Device=0 N=2^30": FAILED},
    ),
    "nvbench csv": Example(
        "Benchmark,Device,Device Name,N (pow2),N,Skipped,Samples,GPU Time (sec),Noise (%)\n"
        "scan,0,GPU,2^4,16,No,40,0.000125,0.2\nscan,0,GPU,2^5,32,Yes,,,\n",
        {"scan Device=0 N=2^4": ("s", [0.000125]), "scan Device=0 N=2^5": SKIPPED},
    ),
    "nvbench table": Example(
        "## scan\n\n### [0] GPU\n\n| N | Samples | CPU Time | Noise | GPU Time | Noise |\n"
        "|---|---|---|---|---|---|\n| 2^4 = 16 | 40x | 9.500 us | 1.00% | 6.250 us | 2.00% |\n",
        {"scan Device=0 N=2^4": ("us", [6.25])},
    ),
    "trtexec": Example(
        "&&&& RUNNING TensorRT.trtexec [TensorRT v100100] # trtexec --onnx=m/net.onnx --fp16\n"
        "[01/02/2026-10:00:00] [I] Throughput: 800.5 qps\n"
        "[01/02/2026-10:00:00] [I] Latency: min = 1.4 ms, mean = 1.6 ms, median = 1.5 ms\n"
        "[01/02/2026-10:00:00] [I] GPU Compute Time: min = 1.2 ms, median = 1.25 ms\n"
        "[01/02/2026-10:00:00] [I] Total GPU Compute Time: 2.9 s\n"
        "[01/02/2026-10:00:00] [V] GPU Compute Time: what it means, in words.\n"
        "&&&& PASSED TensorRT.trtexec [TensorRT v100100] # trtexec --onnx=m/net.onnx --fp16\n"
        "&&&& RUNNING TensorRT.trtexec [TensorRT v100100] # trtexec --onnx=m/big.onnx\n"
        "[01/02/2026-10:00:09] [E] Engine set up failed\n"
        "&&&& FAILED TensorRT.trtexec [TensorRT v100100] # trtexec --onnx=m/big.onnx\n",
        {"net.onnx": ("ms", [1.25]), "big.onnx": FAILED},
        {"net.onnx": "passed", "big.onnx": FAILED},
    ),
    "trtexec before 7": Example(
        "Average over 10 runs is 2.5 ms (host walltime is 2.9 ms, 99% percentile time is 2.6).\n"
        "Average over 10 runs is 2.75 ms (host walltime is 3 ms, 99% percentile time is 2.8).\n",
        {"trtexec": ("ms", [2.5, 2.75])},
    ),
    "llama-bench": Example(
        "found 1 device\n"
        + json.dumps([llama(samples_ts=[150.25, 150.75]), llama(n_gen=8, n_depth=256)], indent=2),
        {
            "tiny Q8_0 pp64": ("tokens/s", [150.25, 150.75]),
            "tiny Q8_0 pp64+tg8 @ d256": ("tokens/s", [150.5]),
        },
    ),
    "llama-bench jsonl": Example(
        f"{json.dumps(llama())}\n{json.dumps(llama(flash_attn=True, avg_ts=170.25))}\n",
        {
            "tiny Q8_0 pp64 flash_attn=0": ("tokens/s", [150.5]),
            "tiny Q8_0 pp64 flash_attn=1": ("tokens/s", [170.25]),
        },
    ),
    "llama-bench markdown": Example(
        "| model | ngl | test | t/s |\n| --- | --: | --: | --: |\n"
        "| tiny Q8_0 | 99 | tg 16 | 41.25 ± 0.50 |\n\nbuild: abc1234 (1)\n",
        {"tiny Q8_0 tg16": ("tokens/s", [41.25])},
    ),
    "onnxruntime-perf-test": Example(
        "Session creation time cost: 0.5 s\nTotal inference time cost: 2.25 s\n"
        "Average inference time cost: 22.525 ms\nP50 Latency: 0.0224 s\n",
        {"onnxruntime_perf_test": ("ms", [22.525])},
    ),
    "pytest-benchmark console": Example(
        "test_ops.py .F                              [100%]\n_____ TestOps.test_b _____\n\n"
        "Name (time in us)        Min             Median        Outliers  OPS (Kops/s)  Rounds\n"
        "--------\n"
        "test_a[1 2]     1,200.5000 (1.0)   1,250.2500 (>1000.0)     1;2   0.8000 (1.0)     20\n"
        "test_b              2.0000 (1.5)       3.0000 (1.0)         0;0   1.0000 (inf)     20\n"
        "--------\n\nFAILED test_ops.py::TestOps::test_b - assert 1 == 2\n"
        "===== 1 failed, 1 passed in 0.52s =====\n",
        {"test_a[1 2]": ("us", [1250.25]), "test_b": FAILED},
    ),
    "hyperfine": Example(
        json.dumps(
            {
                "results": [
                    {"command": "a", "mean": 0.5, "times": [0.25, 0.75], "exit_codes": [0, 0]},
                    {"command": "b", "mean": 0.001, "times": [0.001], "exit_codes": [None]},
                ]
            }
        ),
        {"a": ("s", [0.25, 0.75]), "b": FAILED},
    ),
    "hyperfine csv": Example(
        'command,mean,stddev,median,max\n"cut -d, -f1",0.5,0.1,0.375,0.9\n',
        {"cut -d, -f1": ("s", [0.375])},
    ),
    "hyperfine markdown": Example(
        "| Command | Mean [ms] | Min [ms] | Relative |\n|:---|---:|---:|---:|\n"
        "| `a \\| b` | 12.5 ± 0.5 | 11.0 | 1.00 |\n",
        {"a | b": ("ms", [12.5])},
    ),
    "hyperfine console": Example(
        "Benchmark 1: ./a 1\n  Time (mean ± σ):     712.5 µs ±  10.0 µs    [User: 1.0 ms]\n",  # noqa: RUF001
        {"./a 1": ("µs", [712.5])},
    ),
    "googletest": Example(
        "[==========] Running 3 tests from 1 test suite.\n"
        "[ RUN      ] A.one\nno line end[       OK ] A.one (1 ms)\n"
        "[ RUN      ] A.one_more/0\na.cc:1: Failure\n"
        "[  FAILED  ] A.one_more/0, where GetParam() = 4 (0 ms)\n"
        "[ RUN      ] A.three\n[  SKIPPED ] A.three (0 ms)\n"
        "[==========] 3 tests from 1 test suite ran. (1 ms total)\n[  PASSED  ] 1 test.\n"
        "[  SKIPPED ] 1 test, listed below:\n[  SKIPPED ] A.three\n"
        "[  FAILED  ] 1 test, listed below:\n[  FAILED  ] A.one_more/0, where GetParam() = 4\n",
        checks={"A.one": "passed", "A.one_more/0": FAILED, "A.three": SKIPPED},
    ),
    "googletest totals": Example(
        "[==========] 90 tests from 4 test cases ran. (50 ms total)\n[  PASSED  ] 88 tests.\n"
        "[  FAILED  ] 2 tests, listed below:\n",
        checks={"tests that the log does not name": FAILED},
    ),
    "googletest xml": Example(
        '<?xml version="1.0"?>\n<testsuites><testsuite name="A">\n'
        '<testcase name="one" classname="A" status="run" time="0"/>\n'
        '<testcase name="two" classname="A" status="run"><failure message="no"/></testcase>\n'
        '<testcase name="DISABLED_x" classname="A" status="notrun"/>\n</testsuite></testsuites>\n',
        checks={"A.one": "passed", "A.two": FAILED, "A.DISABLED_x": SKIPPED},
    ),
    "triton": Example(
        "M,dtype,Triton,Torch\n256,fp16,12.000000,10.500000\n512,fp16,24.250000,21.125000\n",
        {
            "Triton M=256 dtype=fp16": ("", [12]),
            "Triton M=512 dtype=fp16": ("", [24.25]),
            "Torch M=256 dtype=fp16": ("", [10.5]),
            "Torch M=512 dtype=fp16": ("", [21.125]),
        },
    ),
    "triton indented": Example(
        "    add:\n          size  A-GB/s  B-GB/s   Diff\n    0   4096.0    8.50    7.25  -1.25\n",
        {"add A-GB/s size=4096": ("GB/s", [8.5]), "add B-GB/s size=4096": ("GB/s", [7.25])},
    ),
    "triton console": Example(
        "attention:\n"
        "    N_CTX  Triton [FP16] (TFLOPS)  \\\n"
        "0  1024.0              110.500000\n\n"
        "   Torch (jit) (Time (ms))\n"
        "0                 0.125000\n",
        {
            "attention Triton [FP16] N_CTX=1024": ("TFLOPS", [110.5]),
            "attention Torch (jit) N_CTX=1024": ("ms", [0.125]),
        },
    ),
}
