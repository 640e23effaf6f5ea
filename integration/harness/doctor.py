"""What `allot doctor` says."""

import json
from dataclasses import dataclass
from typing import Unpack

from harness.driver import Argument, Driver, How, Record


@dataclass
class Diagnosis:
    findings: list[Record]

    @property
    def problems(self) -> list[tuple[str, list[str], str]]:
        return [
            (each["check"], each["hosts"], each["message"]) for each in self.findings if each["status"] == "problem"
        ]

    def about(self, check: str) -> list[Record]:
        return [finding for finding in self.findings if finding["check"] == check]

    def only(self, check: str) -> Record:
        (finding,) = self.about(check)
        return finding


def doctor(cluster: Driver, *arguments: Argument, **how: Unpack[How]) -> Diagnosis:
    """Asserts that the exit status tells of problems, and that whatever is not ok has a fix."""
    how["check"] = False
    result = cluster.allot("doctor", "--json", *arguments, **how)
    diagnosis = Diagnosis(json.loads(result.stdout))
    assert result.returncode == (1 if diagnosis.problems else 0), result
    assert all(bool(finding["fix"]) == (finding["status"] != "ok") for finding in diagnosis.findings), result
    return diagnosis
