"""Suites that print, exit, fork, work in place, or need code that only the head has."""

from textwrap import dedent

import pytest

from tests.runners.python_suites.library import SETTINGS, SUITE, Library, kernels

NEW_CASE = """
    from kernels import first, fourth
    import brand_new.module

    @suite.case(name="{kernel.__name__}", kernel=[fourth, brand_new.module.fifth])
    def added(kernel):
        return suite.Workload(kernel, [1.0])
"""
NEW_CODE = {
    **kernels(first="spend(1)", fourth="pass", fifth="pass"),
    "brand_new/module.py": "from kernels import fifth",
}


@pytest.fixture
def library(tmp_path):
    return Library(tmp_path)


def test_importing_what_only_the_head_has_does_not_cost_the_old_cases_their_baseline(library):
    library.commit({"perf/suite.py": SUITE + NEW_CASE, **NEW_CODE})

    report = library.run("-k", "not third")

    assert report.verdicts == {
        "first": "slower",
        "second": "unchanged",
        "fourth": "new",
        "fifth": "new",
    }


def test_an_old_case_never_passes_for_new_and_a_listed_helper_gives_it_its_baseline(library):
    suite = "    from names import ALL\n" + SUITE.replace('["first", "second", "third"]', "ALL")
    library.commit({"perf/suite.py": suite, "perf/names.py": "ALL = ['first']"})

    unlisted = library.run("-k", "first")
    library.commit({"warpwatch.toml": dedent(SETTINGS) + 'files = ["perf/names.py"]'})

    assert unlisted.verdicts == {"first": "failed"}
    assert "list that in the suite's files" in unlisted.rates
    assert library.run("-k", "first").verdicts == {"first": "unchanged"}


def test_a_new_suite_for_new_code_is_new_and_no_failure(library):
    library.commit(
        {
            "perf/added.py": "    from warpwatch import suite\n" + NEW_CASE,
            "warpwatch.toml": dedent(SETTINGS) + '[[suite]]\nname="added"\npython="perf/added.py"',
            **NEW_CODE,
        }
    )

    report = library.run("-k", "second or fourth")

    assert (report.status, report.verdicts) == (0, {"second": "unchanged", "fourth": "new"})


def test_exiting_is_a_failure_while_forking_and_reading_input_are_not(library):
    library.commit(
        kernels(
            "import argparse, sys, threading\nargparse.ArgumentParser().parse_args()",
            first="threading.Thread(target=time.sleep, args=[600]).start(); sys.exit(0)",
            second="assert not (os.wait()[1] if os.fork() else sys.exit())",
            third="assert not sys.stdin.read(); print('@warpwatch 1 {')",
        )
    )

    report = library.run()

    assert report.verdicts == {"first": "failed", "second": "unchanged", "third": "unchanged"}
    assert "sys.exit(0)" in report.case("first")["reason"]


def test_any_text_can_be_a_name_or_an_error(tmp_path):
    suite = """
        import os, clock
        from warpwatch import suite

        @suite.case(name="{text}", text=["<b>|\\n{}", os.fsdecode(b"\\xff")])
        def odd(text):
            assert text.isascii(), text
            return suite.Workload(clock.spend, 5)
    """

    report = Library(tmp_path, {"perf/suite.py": suite}).run()

    assert report.verdicts == {"<b>|\n{}": "unchanged", r"\udcff": "failed"}


def test_a_kernel_and_its_reference_may_both_work_in_place(tmp_path):
    suite = """
        import clock
        from warpwatch import suite

        def negate(x):
            clock.spend(5)
            x[:] = [-v for v in x]
            return x

        @suite.case(promote=iter([True, False]), tag=object())
        def in_place(promote, tag):
            return suite.Workload(negate, [1.0, 2.0], reference=negate, promote=promote)
    """

    report = Library(tmp_path, {"perf/suite.py": suite}).run()

    assert report.accuracy == {
        f"in_place[promote={promote},tag=<object object>]": "passed" for promote in (True, False)
    }


def test_a_tighter_tolerance_fixes_nothing_and_a_renaming_loosens_nothing(tmp_path):
    inexact = "return [2 * v * (1 + {}) for v in x]".format
    library = Library(tmp_path, kernels(first=inexact(1e-11)))
    limits = "tolerance=lambda kernel: 1e-12 if kernel == 'first' else 0.5, name="
    aliases = '[aliases]\nfirst = "first2"\nsecond = "second2"'
    library.commit(
        {
            "perf/suite.py": SUITE.replace("name=", limits).replace("{kernel}", "{kernel}2"),
            "warpwatch.toml": dedent(SETTINGS) + aliases,
            **kernels(first=inexact(1e-11), second=inexact(0.1)),
        }
    )

    report = library.run("-k", "not third")

    assert report.accuracy == {"first2": "passed", "second2": "new_failure"}
