"""What the integration tests share: real clusters, ordinary users, and waiting on conditions."""

from harness.cluster import Cluster, StartCluster
from harness.driver import FINAL_STATES, Driver, Record, Result
from harness.gate import Gate
from harness.processes import is_alive
from harness.sites import ROOT, SMALL_SITE, site_text
from harness.users import User, require_root
from harness.waiting import PATIENCE, wait_until

__all__ = [
    "FINAL_STATES",
    "PATIENCE",
    "ROOT",
    "SMALL_SITE",
    "Cluster",
    "Driver",
    "Gate",
    "Record",
    "Result",
    "StartCluster",
    "User",
    "is_alive",
    "require_root",
    "site_text",
    "wait_until",
]
