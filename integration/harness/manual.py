"""The manual's own commands, so that tests can follow it word for word."""

import re

from harness.sites import ROOT


def commands_in(page: str, heading: str, language: str = "sh") -> list[str]:
    """The blocks of code under a heading of docs/PAGE.md."""
    _, found, rest = (ROOT / "docs" / f"{page}.md").read_text().partition(f"\n## {heading}\n")
    assert found, f"{page}.md has no section '{heading}'"
    return re.findall(rf"^```{language}\n(.*?)^```", rest.partition("\n## ")[0], re.MULTILINE | re.DOTALL)
