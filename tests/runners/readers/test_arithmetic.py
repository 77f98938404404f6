"""How many operations a case does, and in which precision."""

import pytest

from tests.runners.readers.outputs import EXAMPLES, blas, tensile


@pytest.mark.parametrize(
    ("columns", "precision"),
    [
        ({}, "fp16"),
        ({"a_type": None, "b_type": None, "c_type": None, "d_type": "bf16_r"}, "bf16"),
        ({"a_type": "f8_fnuz_r", "b_type": "bf8_fnuz_r"}, "fp8"),
        ({"a_type": "f32_r", "b_type": "f32_r", "compute_type": "xf32_r"}, "tf32"),
        ({"a_type": "f8_r", "compute_type": "f32_f16_r"}, "fp16"),
        ({"a_type": "f8_r"}, None),
        (dict.fromkeys(("a_type", "b_type", "c_type", "d_type")), None),
    ],
)
def test_a_gemm_has_the_tools_own_count_and_the_precision_of_its_inputs(read, columns, precision):
    [case] = read(blas(us=12.603, **columns)).cases
    assert (case.flops, case.precision) == (pytest.approx(2 * 64 * 32 * 16, rel=1e-4), precision)


@pytest.mark.parametrize(
    ("types", "precision"),
    [
        *(("SB", "fp32"), ("S_MX", "tf32"), ("DB", "fp64"), ("HBH", "fp16"), ("BBS", "bf16")),
        *(("F8B8HS", "fp8"), ("F8H_HSS", "fp16"), ("I8II", "int8"), ("F4SS", None)),
    ],
)
def test_a_tensile_solutions_name_gives_its_precision(read, types, precision):
    [case] = read(tensile("8,8,1,8", "MT8", "PASSED", 2, types)).cases
    assert (case.flops, case.precision) == (812.5 * 2000, precision)


def test_a_rate_of_one_compute_unit_gives_no_count(read):
    assert read("gflops-per-cu\n" + tensile("8", "MT8", "PASSED", 2)).cases[0].flops is None


def test_tensiles_csv_states_the_count(read):
    assert read(EXAMPLES["tensile-csv"].text).cases[0].flops == 99999


def test_a_samples_table_may_give_both_and_other_uses_of_the_names_do_no_harm(read):
    rows = "a,1,ms,2.5e9,BFloat16\na,1,ms,,\nb,1,ms,700,high\nb,2,ms,350,high\n"
    cases = read(f"case,value,unit,flops,precision\n{rows}").cases
    assert [(case.flops, case.precision) for case in cases] == [(2.5e9, "bf16"), (None, None)]
