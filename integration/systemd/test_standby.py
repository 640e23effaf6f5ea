"""The units as a standby. The first master is a daemon of root's in another directory of the same machine."""

import pytest

pytestmark = pytest.mark.slow

FIRST = "ALLOT_DIR=/var/tmp/first"


def test_the_sandboxed_unit_is_a_standby_takes_over_and_stays_the_master(host):
    host.root(f"{FIRST} allot up --master-only")
    token = host.root(f"{FIRST} allot token --standby --listen 127.0.0.1:7200 2>/dev/null").strip()
    host.run("admin", f"sudo allot join --standby --listen 127.0.0.1:7210 {token}")
    assert host.root(f"ps -o user= -p {host.unit('allot-master', 'MainPID')}").strip() == "allot"
    assert [host.unit(name, "UnitFileState") for name in ("allot-master", "allot-worker")] == ["enabled", "enabled"]
    host.until("allot nodes | grep -q 'is in sync'")
    job = host.amy("echo sent >data; allot submit --hold -- true 2>/dev/null")

    host.root("kill -9 $(cat /var/tmp/first/master.pid)")
    host.run("admin", "sudo allot promote")
    assert host.jobs(job)[job]["state"] == "held"
    host.amy("allot submit --hold --send data -- true")

    host.root(f"{FIRST} allot up --master-only")
    host.until("allot nodes | grep -q 'took over.*is in sync'")
    host.root("systemctl restart allot-master allot-worker")
    assert len(host.jobs()) == 2
