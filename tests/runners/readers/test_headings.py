import pytest

from warpwatch.runners.readers.document import Document
from warpwatch.runners.readers.pattern import PatternReader

READER = PatternReader(r"^(?P<case>\[.*\]) (?P<value>\S+) (?P<unit>ms)")


def read(*headings):
    """Each heading stands over a table with one row, whose value is the table's number."""
    text = "".join(f"{heading}\n[64] {n} ms\n" for n, heading in enumerate(headings, start=1))
    return {case.name: case.values for case in READER.read(Document("log", text)).cases}


@pytest.mark.parametrize(
    ("first", "second", "titles"),
    [
        ("Device: H100\nrmsnorm:\nshape time", "\nsoftmax:\nshape  time", ["rmsnorm", "softmax"]),
        ("== gemm fp16 ==", "== gemm fp32 ==", ["gemm fp16", "gemm fp32"]),
        ("Batch size: 8", "Batch size: 16", ["Batch size #1", "Batch size #2"]),
        (
            "1/2 p:sha1 RUNNING\n>>> A=1 B=2 /base/sha1\n✀",
            "2/2 p:sha256 RUNNING\n>>> B=2 A=1 /base/sha256\n✀",
            ["p sha1", "p sha256"],
        ),
    ],
)
def test_two_tables_with_one_name_are_two_cases(first, second, titles):
    assert read(first, second) == {f"{titles[0]}/[64]": [1], f"{titles[1]}/[64]": [2]}


def test_tables_that_are_repeated_give_samples():
    assert read("a", "b", "a", "b") == {"a/[64]": [1, 3], "b/[64]": [2, 4]}


@pytest.mark.parametrize(
    "headings",
    [
        ["", "", ""],
        ["Device: H100\nshape time", "shape time", "shape time"],
        ["Run 1", "Run 2", "Run 3"],
        ["[9/11] softmax", "[10/11] softmax", "[11/11] softmax"],
        ["12:00:01 starting", "12:00:02 starting", "12:00:04 starting"],
        ["setup took 81 us", "setup took 7 us", "setup took 90 us"],
        ["Device: H100", "cooling down", "cooling down"],
    ],
)
def test_what_is_printed_between_samples_does_not_split_them(headings):
    assert read(*headings) == {"[64]": [1, 2, 3]}


def test_only_a_shared_name_gets_a_title():
    text = "rmsnorm\n[1] 1 ms\n[2] 1 ms\nsoftmax\n[2] 3 ms\n[3] 3 ms\n"
    names = [case.name for case in READER.read(Document("log", text)).cases]
    assert names == ["[1]", "rmsnorm/[2]", "softmax/[2]", "[3]"]
