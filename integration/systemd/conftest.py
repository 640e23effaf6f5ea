"""A virtual machine that has been set up by the admin's guide."""

import pytest

from harness.package import built_package
from harness.virtual_machine import booted_machine
from systemd.host import Host


@pytest.fixture(scope="module")
def host():
    with booted_machine() as machine:
        host = Host(machine)
        machine.upload(built_package(), "~admin")
        host.follow("Install")
        yield host


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.failed and (host := item.funcargs.get("host")):
        report.sections.append(("journal", host.root("journalctl -n 60 -u 'allot-*'")))
    return report
