"""The page of options follows the tables."""

from harness import ROOT


def test_the_page_of_options_is_what_the_tables_say(start_cluster):
    tables = start_cluster(up=False).allot("help", "options", "slurm").stdout
    assert (ROOT / "docs" / "slurm-options.md").read_text() == tables, (
        "run: allot help options slurm > docs/slurm-options.md"
    )
