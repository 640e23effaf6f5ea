"""A cluster, and what it lists."""

from __future__ import annotations

import os
import re
import uuid
import warnings
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, Iterable, Iterator, Sequence

from allot._api import Api, retrying
from allot._errors import Invalid
from allot._events import events
from allot._gateways import PrivateGateway, RemoteGateway
from allot._job import Job
from allot._records import Event, Status
from allot._values import Option, Word, indices, spelled, words


class Cluster:
    """The cluster that the commands use, or the one at `url`. Threads may share it.

    `token` is what `allot api-token` prints. `ca_file` names certificates to trust in place of the system's.
    `standby` is the URL that the cluster has once its standby master has taken over.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        ca_file: str | os.PathLike[str] | None = None,
        standby: str | None = None,
    ) -> None:
        if url is not None:
            self._api = Api(RemoteGateway(url, token, None if ca_file is None else os.fspath(ca_file), standby))
        elif standby is not None:
            raise Invalid("standby= goes with a URL", "leave it out: the cluster of the commands finds its standby")
        elif token is None and ca_file is None:
            self._api = Api(PrivateGateway(dict(os.environ)))
        else:
            raise Invalid("token= and ca_file= are for a cluster that is named by a URL", "give that too, or neither")

    def __repr__(self) -> str:
        return f"<allot.Cluster: {self._api.gateway.name}>"

    def __enter__(self) -> Cluster:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Ends its helper process now, rather than when it is forgotten. Jobs go on."""
        self._api.gateway.close()

    def submit(
        self,
        command: Sequence[Word] | None = None,
        *,
        script: str | os.PathLike[str] | None = None,
        arguments: Sequence[Word] = (),
        **options: Option,
    ) -> Job:
        """Queues a command, or a script: its text, or a Path. The options are those of `allot submit`, with _ for -.

        The job is on disk when this returns.
        """
        body = self._submission(options)
        if command is not None:
            body["command"] = words(command, "the command")
        if isinstance(script, os.PathLike):
            body["script"] = _text_of(Path(script))
        elif script is not None:
            body["script"] = script
        if arguments:
            body["arguments"] = words(arguments, "arguments=")
        return self._submit(body)

    def _submission(self, options: dict[str, Option]) -> dict[str, object]:
        """On the local cluster a job behaves as it would have in this process."""
        if "check" in options:
            raise Invalid("submit() has no option 'check'", "it is wait() that takes it")
        body = {name.rstrip("_"): (indices if name == "array" else spelled)(value) for name, value in options.items()}
        if not isinstance(self._api.gateway, PrivateGateway):
            return body
        body["directory"] = os.path.abspath(str(body.get("directory") or "."))
        return {"environment": _environment(), "umask": _umask(), **body}

    def _submit(self, body: dict[str, object]) -> Job:
        once = {"Idempotency-Key": uuid.uuid4().hex}
        answer = retrying(lambda: self._api.call("POST", "/jobs", body=body, headers=once))
        for warning in answer["warnings"]:
            warnings.warn(warning, stacklevel=3)
        return self.job(answer["id"])

    def job(self, job_id: str | int) -> Job:
        """One that was submitted earlier: 12, "12_3" or "12_[1-5]"."""
        if not str(job_id).strip():
            raise Invalid("the job's id is empty", 'give one such as 12 or "12_3"')
        return Job(self._api, str(job_id).strip())

    def jobs(
        self,
        *,
        user: str | Iterable[str] | None = None,
        name: str | Iterable[str] | None = None,
        state: str | Iterable[str] | None = None,
        since: str | datetime | timedelta | None = None,
        all: bool = False,
    ) -> list[Status]:
        """As `allot status`: each task that waits or runs, and with `since` or `all` those that have ended."""
        filters = {"user": spelled(user), "state": spelled(state), "since": since, "all": all}
        names = [name] if name is None or isinstance(name, str) else dict.fromkeys(name)  # one may have a comma in it
        return [Status(**row) for each in names for row in self._list("/jobs", name=each, **filters)]

    def events(
        self,
        *,
        user: str | None = None,
        since: str | datetime | timedelta | None = None,
        after: int | None = None,
        follow: bool = False,
    ) -> Iterator[Event]:
        """From the oldest that is kept, a time such as "now", or a position. With `follow` there is no end."""
        return events(self._api, {"user": user, "since": spelled(since), "after": after}, follow)

    def nodes(self) -> list[dict[str, Any]]:
        return self._list("/nodes")

    def shares(self) -> list[dict[str, Any]]:
        return self._list("/shares")

    def usage(self, **options: Option) -> list[dict[str, Any]]:
        """It takes the period, `by` and the filters of `allot usage`."""
        return self._list("/usage", **options)

    def _list(self, path: str, **query: object) -> list[dict[str, Any]]:
        return list(self._api.listing(path, {name: spelled(value) for name, value in query.items()}))


def _text_of(script: Path) -> str:
    try:
        return script.read_bytes().decode()
    except (OSError, UnicodeDecodeError) as error:
        raise Invalid(f"cannot read the script {script}: {error}", "name a file of UTF-8 text") from None


def _environment() -> dict[str, str]:
    """JSON cannot hold other bytes than UTF-8's, and one old variable must not stop every submission."""
    kept = {name: value for name, value in os.environ.items() if not re.search("[\ud800-\udfff]", name + value)}
    for name in os.environ.keys() - kept.keys():
        warnings.warn(f"the job does not get the variable {name!r}, which is not UTF-8", stacklevel=4)
    return kept


def _umask() -> int:
    """os.umask() cannot read it without changing it under other threads."""
    return int(re.findall(rb"^Umask:\s*(\d+)", Path("/proc/self/status").read_bytes(), re.MULTILINE)[0], 8)
