"""schemathesis against the OpenAPI document."""

import subprocess
from pathlib import Path

from harness import ROOT, SMALL_SITE
from harness.api import Api
from harness.tiers import long


@long
def test_schemathesis_finds_nothing(start_cluster, amy, tmp_path):
    install = "source scripts/common.sh && virtualenv schemathesis integration/api/schemathesis.txt"
    environment = Path(subprocess.check_output(["bash", "-c", install], cwd=ROOT, text=True).strip())
    cluster = start_cluster(SMALL_SITE + '[mail]\nsendmail = "/bin/true"\n')
    cluster.submit("--wait", "--array", "1-2", "--", "echo", "done", user=amy)
    # What it makes up must never run: no node takes a job, and its user cannot change that.
    cluster.allot("drain", "n[1-2]")
    api = Api.of(cluster).signed_in(cluster, user=amy)
    found = subprocess.run(
        [
            *(environment / "bin/st", "run", f"http://{api.host}:{api.port}/api/v1/openapi.json"),
            *("--header", f"Authorization: Bearer {api.token}", "--checks", "all", "--max-examples", "50"),
            *("--exclude-checks", "use_after_free"),  # DELETE cancels a job, whose record is meant to stay
        ],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert found.returncode == 0, found.stdout + found.stderr
    assert len(cluster.listing("status", "--all")) > 2
