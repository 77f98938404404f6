import pytest
from hypothesis import given
from hypothesis import strategies as st

from warpwatch.errors import WarpwatchError
from warpwatch.records import CaseKey
from warpwatch.runners.jobs.shards import Shard


@given(st.integers(1, 9), st.lists(st.integers(0, 30), min_size=1, max_size=4))
def test_every_case_falls_to_one_shard_and_each_suite_is_spread_evenly(count, sizes):
    suites = [f"suite{number}" for number in range(len(sizes))]
    dealers = [Shard(number, count).dealer(suites) for number in range(1, count + 1)]
    for suite, size in zip(suites, sizes, strict=True):
        keys = [CaseKey(suite, str(number)) for number in range(size)]
        shares = [[key for key in keys if owns(key)] for owns in dealers]
        assert sorted(key for share in shares for key in share) == sorted(keys)
        assert max(map(len, shares)) - min(map(len, shares)) <= 1


@pytest.mark.parametrize("text", ["0/4", "5/4", "2", "a/b", ""])
def test_a_bad_shard_shows_the_form(text):
    with pytest.raises(WarpwatchError, match="such as 2/8"):
        Shard.parse(text)
