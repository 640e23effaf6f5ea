"""A master, and hosts that see no process, terminal or login but their own."""

import subprocess
from pathlib import Path

from harness import Cluster, wait_until

SWITCH = """#!/bin/sh
# switch on|off|suspend|resume NODE
cd {folder} || exit
echo "$1 $2" >>log
if [ -e "$2.broken" ]; then echo "$2 does not answer"; exit 1; fi
init() {{ cat "/proc/$(cat "$1.unshare")/task/$(cat "$1.unshare")/children" 2>/dev/null; }}
case $1 in
  on)
    [ -n "$(init "$2")" ] && exit
    setsid unshare --mount --pid --kill-child --mount-proc sh -c '
      mount -t tmpfs none /run && mount -t devpts -o ptmxmode=666 none /dev/pts &&
      mount --bind /dev/pts/ptmx /dev/ptmx &&
      ALLOT_TOKEN=$(cat token) exec allot-worker --dir "$PWD/$0" --name "$0"' "$2" >>"$2.log" 2>&1 &
    echo $! >"$2.unshare"
    ;;
  off) kill -KILL $(init "$2") ;;
  suspend) kill -STOP $(init "$2") ;;
  resume) kill -CONT $(init "$2") ;;
esac
"""


class Lab:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.names: list[str] = []
        self.folder = cluster.root / "hosts"
        self.folder.mkdir()
        self.switch = cluster.write("switch", SWITCH.format(folder=self.folder))
        cluster.allot("up", "--master-only")
        (self.folder / "token").write_text(cluster.allot("token", "--listen", "127.0.0.1:0").stdout)

    def add(self, *names: str) -> None:
        for name in names:
            self.names.append(name)
            self.cluster.run(self.switch, "on", name)
        for name in names:
            self.cluster.wait_for_node(name, "idle")
        self.take_log()

    def configure(self, sleep: str = "off", wake: str = "on") -> None:
        commands = f"sleep = '{self.switch} {sleep} $ALLOT_NODE'\nwake = '{self.switch} {wake} $ALLOT_NODE'"
        self.apply(f"[power]\nidle = '1s'\n{commands}")

    def apply(self, site: str) -> None:
        self.cluster.apply(f"mail.sendmail = '/bin/true'\n{site}")

    def take_log(self) -> list[str]:
        log = self.folder / "log"
        lines = log.read_text().splitlines()
        log.write_text("")
        return lines

    def await_reason(self, name: str, words: str) -> None:
        wait_until(lambda: words in (self.cluster.nodes()[name]["reason"] or ""), f"{name} to say {words!r}")

    def await_sleep(self, *names: str) -> None:
        for name in names:
            self.await_reason(name, "asleep until")

    def pid(self, name: str) -> int:
        """Of its worker, with which the host ends."""
        outer = int((self.folder / f"{name}.unshare").read_text())
        return int(Path(f"/proc/{outer}/task/{outer}/children").read_text())

    def on(self, name: str, *command: str) -> subprocess.Popen[str]:
        where = [f"--target={self.pid(name)}", "--mount", "--pid", f"--wdns={self.cluster.work}"]
        return self.cluster.spawn("nsenter", *where, *command, env={"ALLOT_DIR": str(self.folder / name)})
