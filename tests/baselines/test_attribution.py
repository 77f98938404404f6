import json
import math
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.baselines.measured import STEADY, case, compare
from warpwatch.profiles import Part, Profile
from warpwatch.records import HOST


def kernel(name, milliseconds, count=1):
    return Part(name, "kernel", milliseconds / 1e3, count)


def host(name, milliseconds, count=1, kind="operator"):
    return Part(name, kind, milliseconds / 1e3, count)


def wait(count):
    return host("cudaStreamSynchronize", 0.01, count, "wait")


def side(milliseconds, parts, timer="graph", host_time=None):
    cases = [case(milliseconds * STEADY, timer=timer, profile=Profile(parts))]
    return cases + ([case(host_time * STEADY, figure=HOST)] if host_time else [])


def shares(base, head):
    (explanation,) = compare(base, head).explanations
    return [(c.part.name, round(c.seconds / explanation.seconds, 2)) for c in explanation.causes]


def test_the_kernel_that_grew_leads_and_not_the_largest():
    base = side(10, [kernel("gemm", 8), kernel("gelu", 1), kernel("add", 1)])
    head = side(12, [kernel("gemm", 8.1), kernel("gelu", 2.5), kernel("add", 1.4)])

    assert shares(base, head) == [("gelu", 0.75), ("add", 0.2)]
    assert compare(base, head).explanations[0].share == pytest.approx(0.95, abs=0.01)


def test_a_replaced_kernel_is_shown_with_its_successor_in_both_directions():
    fused, naive = side(10, [kernel("fused", 1)]), side(12, [kernel("naive", 3)])

    assert shares(fused, naive) == shares(naive, fused) == [("naive", 1.5), ("fused", -0.5)]


def test_a_rate_is_turned_back_into_the_time_of_a_call():
    base, head = (
        [case(64e3 / ms * STEADY, unit="img/s", items=64, profile=Profile([kernel("relu", own)]))]
        for ms, own in ((10, 1), (12, 3))
    )

    assert shares(base, head) == [("relu", 1.0)]


def test_a_profile_that_does_not_show_the_change_blames_nothing():
    parts = [kernel("gemm", 9), host("aten::mm", 1)]

    assert shares(side(10, parts), side(12, parts)) == []
    assert shares(side(10, parts, "events", 1), side(12, parts, "events", 1)) == []


def test_an_added_synchronisation_is_put_down_to_the_host():
    base = side(10, [kernel("gemm", 9.5)], "events", host_time=4)
    head = side(12, [kernel("gemm", 9.5), wait(12)], "events", host_time=12)

    assert shares(base, head) == shares(head, base) == [("cudaStreamSynchronize", 1.0)]
    assert compare(base, head).explanations[0].causes[0].idle


def test_a_synchronisation_that_both_sides_have_does_not_take_a_kernels_blame():
    base = side(10, [kernel("gemm", 9), wait(1)], "events", host_time=10)
    head = side(12, [kernel("gemm", 11), wait(1)], "events", host_time=12)

    assert shares(base, head) == [("gemm", 1.0)]


def test_idle_time_goes_to_the_host_only_as_far_as_the_host_got_slower():
    base = side(10, [kernel("gemm", 2), host("lookup", 1)], "events", host_time=10)
    head = side(14, [kernel("gemm", 2), host("lookup", 3)], "events", host_time=11)

    assert shares(base, head) == [("lookup", 0.25)]


def test_a_wait_explains_a_slower_host_although_the_profiled_host_hardly_waited():
    base = side(10, [kernel("gemm", 10), host("aten::mm", 12)], host_time=4)
    head = side(10, [kernel("gemm", 10), host("aten::mm", 13), wait(1)], host_time=10)

    assert shares(base, head) == [("cudaStreamSynchronize", 1.0)]


def test_a_wait_cannot_cost_more_than_there_is_to_wait_for():
    base = side(1, [kernel("gemm", 1)], host_time=4)
    head = side(1, [kernel("gemm", 1), wait(1)], host_time=8)

    assert shares(base, head) == [("cudaStreamSynchronize", 0.25)]


def test_unchanged_cases_and_one_sided_profiles_get_no_explanation():
    base, head = side(10, [kernel("gemm", 10)]), side(12, [kernel("gemm", 12)])

    assert not compare(base, base).explanations
    assert not compare(base, [replace(head[0], profile=None)]).explanations


NUMBERS = st.floats() | st.sampled_from([0, 1e-3, 1e308, math.inf])
PARTS = st.lists(
    st.builds(
        Part,
        st.sampled_from("ab"),
        st.sampled_from(["kernel", "operator", "wait"]),
        NUMBERS,
        st.none() | NUMBERS,
    ),
    max_size=4,
)


@given(PARTS, PARTS, st.sampled_from(["graph", "events"]), st.sampled_from([1, 2]))
def test_nonsense_in_a_profile_leaves_the_verdict_and_valid_json(old, new, timer, factor):
    comparison = compare(side(1, old, timer, 1), side(factor, new, timer, 2))

    assert comparison.exit_status == 1
    assert json.dumps(comparison.to_dict(), allow_nan=False)
