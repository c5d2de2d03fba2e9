"""Netlib's level-3 testers. They exit with 0 whatever they find, so their reports are read."""

import re

import pytest


def only_gemm(settings):
    return re.sub(r"^(?!\w*gemm)(\w+ +)T(?= PUT F FOR NO)", r"\1F", settings, flags=re.M | re.I)


def assert_passed_on_the_device(report, summary, routine, runs):
    assert not re.search(r"FAIL|FATAL|SUSPECT|\*\*\*\*", report), report
    assert re.search(rf"{routine} +PASSED THE TESTS OF ERROR-EXITS", report), report
    passed = rf"{routine} +PASSED THE .*COMPUTATIONAL TESTS \( *(\d+) CALLS\)"
    calls = [int(count) for count in re.findall(passed, report)]
    assert len(calls) == runs, report
    assert (summary["device_calls"], summary["host_calls"]) == (sum(calls), 0)
    assert summary["notices"] == []


@pytest.mark.parametrize("letter", "sdcz")
def test_fortran_tester_passes(letter, run, system_libraries, tmp_path):
    folder = system_libraries / "blas"
    settings = only_gemm((folder / f"{letter}blat3.in").read_text())
    summary = run(folder / f"xblat3{letter}", input=settings)
    report = (tmp_path / f"{letter}blat3.out").read_text()
    assert_passed_on_the_device(report, summary, f"{letter.upper()}GEMM", runs=1)


@pytest.mark.parametrize("letter", "sdcz")
def test_cblas_tester_passes(letter, run, system_libraries):
    folder = system_libraries / "blas"
    settings = only_gemm((folder / f"{letter}in3").read_text())
    summary = run(folder / f"x{letter}cblat3", input=settings, env={"LD_LIBRARY_PATH": folder})
    assert_passed_on_the_device(summary["stdout"], summary, f"cblas_{letter}gemm", runs=2)
