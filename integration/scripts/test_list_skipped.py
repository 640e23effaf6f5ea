"""scripts/list-skipped, which fails CI on a skip that is not expected."""

import subprocess
import sys

import pytest

from harness import ROOT

PYTEST_FILE = """import pytest
def test_runs(): pass
def test_in_a_vm(): pytest.skip("needs qemu")
"""
GOOGLETEST_REPORT = """<testsuites><testsuite name="Trace"><testcase classname="Trace" name="Replays" result="skipped">
<skipped message="tests/trace_test.cpp:117&#x0A;needs a trace&#x0A;"/></testcase></testsuite></testsuites>"""


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    (folder / "test_some.py").write_text(PYTEST_FILE)
    subprocess.run([sys.executable, "-m", "pytest", "--junit-xml=pytest.xml"], cwd=folder, check=True)
    (folder / "googletest.xml").write_text(GOOGLETEST_REPORT)
    return folder


def list_skipped(*arguments):
    return subprocess.run([ROOT / "scripts/list-skipped", *arguments], capture_output=True, text=True)


def test_without_a_list_every_skip_is_shown_and_none_fails(reports):
    result = list_skipped(reports)
    assert result.returncode == 0
    assert "2 of 3 test cases were skipped" in result.stdout
    assert "\nSKIPPED: needs qemu\n  test_some.test_in_a_vm\n" in result.stdout


def test_expected_skips_pass(reports, tmp_path):
    (tmp_path / "expected").write_text("# Why.\nneeds qemu\n\nneeds a trace\nneeds what is there after all\n")
    assert list_skipped(reports, tmp_path / "expected").returncode == 0


@pytest.mark.parametrize(("listed", "other"), [("needs qemu", "needs a trace"), ("needs a trace", "needs qemu")])
def test_any_other_skip_fails(reports, tmp_path, listed, other):
    (tmp_path / "expected").write_text(f"{listed}\n# {other}\n\n")
    result = list_skipped(reports, tmp_path / "expected")
    assert result.returncode == 1
    assert f"\nSKIPPED: {listed}\n" in result.stdout
    assert f"\nUNEXPECTEDLY SKIPPED: {other}\n" in result.stdout
