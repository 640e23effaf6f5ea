"""The second port, which leads a browser into its user's notebook."""

import contextlib
import http.client
import sys
from dataclasses import replace

from harness import wait_until

# In Jupyter's place, it answers each request with that request's head.
MIRROR = f"""#!{sys.executable}
import socket
server = socket.socket(socket.AF_UNIX)
server.bind("/proc/self/fd/9/jupyter.sock")
server.listen()
while True:
    with server.accept()[0] as peer, peer.makefile("rb") as reader:
        if head := b"".join(iter(lambda: reader.readline().strip(b"\\r\\n") + b"\\n", b"\\n")):
            peer.sendall(b"HTTP/1.1 200 OK\\r\\n\\r\\n" + head)
"""


def visit(origin, path, **headers):
    with contextlib.closing(origin.connection()) as connection:
        connection.request("GET", path, headers=headers)
        response = connection.getresponse()
        return response.status, response.read().decode()


def open_notebook(api, job):
    """The other origin, the path to open there, and the cookie."""
    reply = wait_until(lambda: (tried := api.call("POST", f"/jobs/{job}/notebook")).status != 409 and tried, "Jupyter")
    assert reply.status == 200, reply
    return replace(api, port=reply.json["port"]), reply.json["path"], reply.headers["Set-Cookie"].split(";")[0]


def test_a_cookie_opens_one_notebook_on_another_origin_while_its_token_lasts(cluster, viewer, bob):
    api = viewer.signed_in(cluster)
    programs = cluster.write("bin/jupyter-lab", MIRROR).parent
    job = api.call("POST", "/notebooks", {"hold": True, "env": {"PATH": f"{programs}:/usr/bin:/bin"}}).json["id"]
    assert [notebook["id"] for notebook in api.get("/notebooks")] == [job]
    assert api.call("POST", f"/jobs/{job}/notebook").json["kind"] == "not_ready"
    cluster.allot("release", job)
    origin, path, cookie = open_notebook(api, job)
    assert origin.port != api.port
    assert api.token not in cookie
    assert viewer.signed_in(cluster, user=bob).call("POST", f"/jobs/{job}/notebook").status == 403

    status, head = visit(origin, path, Cookie=f"allot_token_{api.port}={viewer.token}; _xsrf=1; {cookie}")
    assert (status, head.splitlines()[0]) == (200, f"GET {path} HTTP/1.1")
    assert "cookie: _xsrf=1" in head.splitlines()
    assert visit(origin, path)[0] == 403
    for elsewhere in ("/", "/api/v1/me", f"/notebooks/{job}0/"):
        assert visit(origin, elsewhere, Cookie=cookie)[0] == 403
    assert visit(api, "/api/v1/me", Cookie=cookie)[0] == http.client.UNAUTHORIZED

    cluster.allot("api-token", "--revoke", api.token)
    assert visit(origin, path, Cookie=cookie)[0] == 403
