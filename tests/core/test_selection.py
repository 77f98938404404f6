import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from warpwatch.errors import WarpwatchError
from warpwatch.selection import exactly, selector


@pytest.mark.parametrize(
    ("expression", "selected"),
    [
        ("", True),
        ("BERT and fp16", True),
        ("models and not (fp16 or bf16)", False),
        ("llama and fp32 or bert", True),
        ("bert-*-fp16", True),
        ("base*", False),
        ("batch=64", True),
        ("batch=6", False),
        ('"bert-base"', False),
        ('"models"', True),
    ],
)
def test_words_globs_and_quotes_select(expression, selected):
    assert selector(expression)("models", "bert-base-fp16", 64) is selected


@pytest.mark.parametrize("expression", ["a and", "a b", "(a", ")", '"a', "(" * 999])
def test_a_malformed_expression_gets_an_example(expression):
    with pytest.raises(WarpwatchError, match="Write it like"):
        selector(expression)


@given(st.text(min_size=1), st.text(), st.none() | st.integers(1, 99))
def test_any_case_can_be_selected_exactly(suite, name, batch):
    selects = selector(exactly(suite, name, batch))

    assert selects(suite, name, batch)
    assert not selects(suite, name + "x", batch)


@given(st.text(alphabet='ab "\\()*[]notandr', max_size=30))
def test_any_text_is_understood_or_refused_cleanly(text):
    with contextlib.suppress(WarpwatchError):
        assert selector(text)("a", "b", None) in (True, False)
