"""A sanitizer's report is not lost, although its program had no environment and nobody read its standard error."""

import subprocess

import pytest

from harness.sanitizers import BUILD, sanitizers, take_reports

COMPLAINTS = {"address": "heap-use-after-free", "undefined": "signed integer overflow", "thread": "data race"}


@pytest.mark.skipif(not sanitizers(), reason="the programs have no sanitizer; see docs/testing.md")
def test_each_sanitizers_report_is_found():
    for sanitizer in sanitizers():
        subprocess.run([BUILD / "tests/sanitizers/faulty_program", sanitizer], env={}, stderr=subprocess.DEVNULL)
        assert COMPLAINTS[sanitizer] in take_reports()
    assert not take_reports()
