"""What programs rely on, as plain data: options, routes, names, JSON answers, metrics, the schemas' fields."""

import inspect
import json
import re
from typing import Any

import allot
from harness import ROOT, Cluster
from harness.dashboard import Dashboard

DIALECTS = ("slurm", "torque", "lsf", "gridengine", "htcondor")
# The names of schemas and their structs are neither stored nor sent. These have changed since a release recorded them.
RENAMED = {
    "vocabulary": "model",
    "Vocabulary": "Model",
    "draft": "pending_submission",
    "DraftedJobs": "PendingSubmission",
    "Horizon": "RetentionMark",
    "LedgerHeader": "JournalHeader",
    "Membership": "NodeCredentials",
    "MpiNews": "MpiEvent",
    "Prospect": "DependencyTerm",
    "Pulse": "Heartbeat",
    "StoredSummons": "StoredProvisionRequest",
    "checkup": "diagnostics",
    "Checkup": "Diagnostics",
    "Attend": "RenewLease",
    "Examination": "Diagnosis",
    "Examine": "Diagnose",
    "Greeting": "SupervisorHello",
    "MailWish": "MailRequest",
    "Room": "DiskSpace",
    "Sight": "DirectoryAccess",
    "Tenant": "NodeTask",
}
# Messages that were sent but never stored, and that a master now refuses.
RETIRED = re.compile(r"overview\.(ReadOverview|BriefPage|Stage|ListBriefs) @|.* Overview\.(ListBriefs|BriefPage)$")
# Release 0.1.0 recorded Up's fields under Drained and Recheck, which were empty then.
MISFILED = re.compile(
    r"(?<=^messages\.)Drained(?= @\d (Output|Exited|Contribution|Abort|Stopping|Drained)$)|(?<=^link\.)Recheck(?= @)"
)


def options(cluster: Cluster) -> list[str]:
    """Each command, and each spelling of an option that it does not refuse."""
    found = []
    for dialect in ("", *DIALECTS):
        for section in cluster.allot("help", "options", *dialect.split()).stdout.split("\n## ")[1:]:
            command = f"{dialect} {section.splitlines()[0]}".strip()
            found.append(command)
            for spellings in re.findall(r"^\| `([^`]+)` \| (?!Refused)", section, re.MULTILINE):
                named = re.match(r"(?:\S+, )*\S+", spellings)
                assert named
                found += [f"{command} {spelling}" for spelling in named[0].split(", ")]
    return sorted(set(found))


def schema_fields(also_misfiled: bool = False) -> list[str]:
    """A field's number and type are what is stored and sent, so it may be renamed. An enumerant has only its name.

    Release 0.1.0 misfiled a struct that follows an empty one under that one's name.
    """
    found = []
    for file in (file for folder in ("common", "master", "worker") for file in (ROOT / folder).rglob("*.capnp")):
        pattern = r"^(?=(?:struct|enum) (\w+) \{(.*?)^\})"
        for name, body in re.findall(pattern, file.read_text(), re.MULTILINE | re.DOTALL):
            if body.startswith("}") and not also_misfiled:
                continue
            for field, number, kind in re.findall(r"(\w+) @(\d+)(?: :([^;]+))?;", body):
                found.append(f"{file.stem}.{name} @{number} {kind or field}")
    return sorted(found)


def api_names() -> set[str]:
    """The public names of the C++ API."""
    text = "".join(header.read_text() for header in (ROOT / "sdk/include/allot").glob("*.h"))
    text = re.sub(r"(//|#).*|\([^()]*\)| private:[^}]*|\w+_\b", "", text)
    keywords = {
        "class",
        "delete",
        "enum",
        "explicit",
        "inline",
        "nodiscard",
        "noexcept",
        "operator",
        "public",
        "struct",
    }
    return set(re.findall(r"\w+", text)) - keywords


def python_names() -> list[str]:
    """The classes of `import allot`, their public members, and the parameters of those."""
    found = set(allot.__all__)
    for name in allot.__all__:
        members = getattr(allot, name).__dict__
        for member in {*members, *members.get("__annotations__", ())}:
            if member == "__init__" or not member.startswith("_"):
                is_method = inspect.isfunction(members.get(member))
                parameters = inspect.signature(members[member]).parameters if is_method else ()
                found |= {f"{name}.{member}", *(f"{name}.{member}({each})" for each in parameters)}
    return sorted(f"python {name}" for name in found)


def properties_in(schema: Any) -> set[str]:
    if not isinstance(schema, dict):
        return set()
    return set(schema.get("properties", ())).union(*map(properties_in, schema.values()))


def routes(dashboard: Dashboard) -> set[str]:
    """Each route of the HTTP API, with its parameters and the keys that it takes and gives."""
    document = json.loads(dashboard.text("/api/v1/openapi.json"))
    found = {
        f"{name} {key}" for name, schema in document["components"]["schemas"].items() for key in properties_in(schema)
    }
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            names = {"", *(parameter["name"] for parameter in operation["parameters"]), *properties_in(operation)}
            found |= {f"{method} {path} {name}".strip() for name in names}
    return found


def renamed(line: str) -> str:
    """A line of a release's notes, with today's names if it is a field of a schema."""
    line = MISFILED.sub("Up", line)
    return re.sub(r"\w+", lambda word: RENAMED.get(word[0], word[0]), line) if re.search(r" @\d+ ", line) else line


def shape_of(value: Any, path: str) -> set[str]:
    """The path and type of every value in a document. Null says nothing of a type, so only its key counts."""
    if isinstance(value, dict):
        own_keys = path.endswith((".attributes", ".labels"))
        inside = [shape_of(member, f"{path}.{key}") for key, member in value.items() if not own_keys]
    elif isinstance(value, list):
        inside = [shape_of(item, f"{path}[]") for item in value]
    else:
        inside = []
    kind = "number" if type(value) in (int, float) else type(value).__name__
    return {path}.union([] if value is None else [f"{path}: {kind}"], *inside)


def answer_shapes(cluster: Cluster, waiting_job: str) -> list[str]:
    dashboard = Dashboard.of(cluster)
    commands = [
        "status --all",
        "nodes",
        "shares",
        "events",
        "usage --by user,account,queue,node",
        "maintenance list",
        "book list",
        "api-token",
        "api-token --list",
        f"why {waiting_job}",
        "dashboard",
        "submit --hold --time 1m",
        "submit --dry-run",
        "doctor",
    ]
    answers = {
        command: json.loads(cluster.allot(*command.split(), "--json", input="true\n", check=command != "doctor").stdout)
        for command in commands
    }
    answers["doctor"] = [dict.fromkeys(finding) for finding in answers["doctor"]]  # what it finds depends on the host
    for route in ("overview", "jobs"):
        answers[f"/api/{route}"] = dashboard.api(route)
    answers["/api/why"] = dashboard.api("why", job=waiting_job)
    answers["/api/history"] = dashboard.api("history", span="hour") | {"steps": []}  # which come every 15 s
    metrics = re.findall(r"^# TYPE (.*)", dashboard.text("/metrics"), re.MULTILINE)
    shapes = map(shape_of, answers.values(), answers)
    return sorted(routes(dashboard).union({f"/metrics {metric}" for metric in metrics}, *shapes))
