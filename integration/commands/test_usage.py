"""Help, bad input and dry runs: all that needs no cluster."""

import json
import re
import shutil

import pytest

from harness import ROOT


def commands_in(text):
    return re.findall(r"^  ([a-z-]+(?: [a-z]+)?)  +[A-Z]", text, re.MULTILINE)


def test_help_fits_a_screen_and_says_where_the_rest_is(offline):
    text = offline.allot("--help").stdout
    assert len(text.splitlines()) < 24, "the prompt needs the last line"
    assert max(map(len, text.splitlines())) <= 80
    assert commands_in(text)[:3] == ["submit", "run", "status"]
    assert "allot help all" in text
    documented = re.findall(r"^## allot (.*)", offline.allot("help", "options").stdout, re.MULTILINE)
    assert commands_in(offline.allot("help", "all").stdout) == documented


def test_every_command_has_help_with_an_example(offline):
    names = commands_in(offline.allot("help", "all").stdout)
    assert {"submit", "status", "config apply", "up"} <= set(names)
    for name in set(names) - {"simulate"}:
        text = offline.allot(*name.split(), "--help").stdout
        assert text.startswith(f"Usage: allot {name}")
        assert "allot" in text.partition("\nExamples:\n")[2], name
    assert "config edit" in offline.allot("config", "--help").stdout


def test_the_reference_page_is_what_the_tables_say(offline):
    page = (ROOT / "docs" / "commands.md").read_text()
    assert page == offline.allot("help", "options").stdout, "run: allot help options > docs/commands.md"


@pytest.mark.parametrize(
    ("arguments", "status", "complaint"),
    [
        ("submit missing.sh", 1, "missing.sh"),
        ("submit /bin/true", 1, "allot submit -- /bin/true"),
        ("submit .", 1, "directory"),
        ("submit --memory lots -- true", 2, "--memory: 'lots'"),
        ("submit --time 10 -- true", 2, "--time"),
        ("submit --cpus 0 -- true", 2, "--cpus"),
        ("submit --on a& -- true", 2, "--on"),
        ("submit --array 1-20000000 -- true", 2, "--array"),
        ("submit --memroy 1G -- true", 2, "did you mean '--memory'"),
        ("submit --dialect nonesuch /etc/passwd", 2, "no dialect"),
        ("submit --", 2, "no command"),
        ("submit -- true", 1, "allot up"),
        ("status", 1, "allot up"),
        ("status --json", 1, "allot up"),
        ("stauts", 2, "did you mean 'status'"),
        ("cancel", 2, "name a job"),
        ("cancel twelve", 2, "twelve"),
        ("config", 2, "apply, show, edit"),
        ("up site.toml", 2, "unexpected argument"),
        ("join", 2, "allot token"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(offline, arguments, status, complaint):
    result = offline.allot(*arguments.split(), check=False)
    assert (result.returncode, result.stdout) == (status, "")
    (line,) = result.stderr.splitlines()
    assert complaint in line
    assert not offline.directory.exists()


def test_a_misspelt_site_key_starts_nothing(offline):
    assert "site.toml: line 2" in offline.refused("up", "--config", offline.site_file('\nnmae = "x"\n'))
    assert not offline.directory.exists()


def test_a_script_past_the_limit_is_refused(offline):
    assert "limit of 4" in offline.refused("submit", offline.write("big.sh", "#" * (4 << 20) + "\n"))


def test_the_command_line_overrides_directives_as_windows_saves_them(offline):
    script = offline.write(
        "j.sh", "\ufeff#!/bin/sh\r\n#ALLOT --nodes 2 --cpus 4 --memory 1G\r\n#ALLOT --on 'b & a'\r\n"
    )
    assert json.loads(offline.submit("--dry-run", "--json", "--cpus", 3, "--array", "1-9:2%2", script)) == {
        "name": None,
        "jobs": 5,
        "nodes": 2,
        "cpus": 6,
        "memory_mb": 2048,
        "gpus": 0,
        "time_limit_s": None,
        "array_limit": 2,
        "queue": None,
        "hold": False,
        "features": ["a", "b"],
    }


def test_directives_are_blamed_by_file_and_line(offline):
    offline.write("j.sh", "#!/bin/sh\n#ALLOT --cpus many\n")
    assert "j.sh:2: --cpus" in offline.refused("submit", "--dry-run", "j.sh")
    offline.write("j.sh", "#!/bin/sh\ndate\n#ALLOT --cpus 2\n")
    assert "j.sh:3" in offline.allot("submit", "--dry-run", "j.sh").stderr


def test_a_failed_write_is_an_error(offline):
    result = offline.shell("allot version > /dev/full", check=False)
    assert result.returncode == 1
    assert "No space left" in result.stderr


def test_down_with_nothing_running_says_so(offline):
    assert "No cluster is running" in offline.allot("down").stdout
    assert not offline.directory.exists()


def dialect_help(cluster, allot, dialect, command):
    """With nothing else on PATH, so that a real scheduler's command of that name cannot answer instead."""
    return cluster.shell(f'PATH=/nonexistent; eval "$({allot} env {dialect})"; {command} --help').stdout


def test_each_dialect_has_its_own_qsub(offline):
    assert "#PBS" in dialect_help(offline, offline.programs / "allot", "torque", "qsub")
    assert "#PBS" not in dialect_help(offline, offline.programs / "allot", "gridengine", "qsub")


def test_a_program_copied_by_itself_still_has_its_dialects(offline):
    copy = shutil.copy(offline.programs / "allot", offline.work)
    assert dialect_help(offline, copy, "slurm", "sbatch").startswith("Usage: sbatch")
