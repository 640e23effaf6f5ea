"""allot forward."""

import contextlib
import os
import signal
import socket
import threading

import pytest

from harness import PATIENCE, wait_until
from harness.tiers import long
from reach.support import PYTHON, connect, echoes, forward, next_line, start_echo_job


def test_one_step_carries_many_connections_whole_and_ends_well_at_an_interrupt(lab):
    job, port = start_echo_job(lab, "many")
    command, local = forward(lab, "many", port)
    with contextlib.ExitStack() as stack:
        connections = [stack.enter_context(connect(local)) for _ in range(100)]
        assert all(echoes(each, str(number).encode()) for number, each in enumerate(connections))

    sent = os.urandom(5 << 20)
    with connect(local) as bulk:
        writer = threading.Thread(target=lambda: (bulk.sendall(sent), bulk.shutdown(socket.SHUT_WR)))
        writer.start()
        assert bulk.makefile("rb").read() == sent + b"bye"
        writer.join()

    command.send_signal(signal.SIGINT)
    assert command.communicate(timeout=PATIENCE) == ("", "")
    assert command.returncode == 0
    steps = [row for row in lab.listing("status", "--steps", job) if "." in row["id"]]
    assert [(step["name"], step["state"]) for step in steps] == [("forward", "completed")]
    assert lab.job(job)["state"] == "running"


def test_a_connection_that_is_not_read_holds_up_no_other(lab):
    _, local = forward(lab, *start_echo_job(lab, "stuck"))
    with connect(local) as stuck, connect(local) as other:
        stuck.settimeout(0.3)
        with pytest.raises(TimeoutError):
            for _ in range(1000):
                stuck.sendall(bytes(1 << 20))
        assert echoes(other)


def test_a_connection_past_the_limit_is_refused_and_the_others_go_on(lab):
    command, local = forward(lab, *start_echo_job(lab, "crowd"))
    with contextlib.ExitStack() as stack:
        connections = [stack.enter_context(connect(local)) for _ in range(501)]
        assert connections[500].recv(1) == b""
        assert "500 are open" in next_line(command.stderr)
        assert echoes(connections[499])


def test_only_the_owner_gets_in(lab, amy, bob):
    job, port = start_echo_job(lab, "private", user=amy)
    command, local = forward(lab, job, port, user=amy)
    client = f"import socket; s = socket.create_connection(('127.0.0.1', {local})); s.send(b'hi'); print(s.recv(2))"
    assert "hi" in lab.run(PYTHON, "-c", client, user=amy).stdout
    assert "hi" not in lab.run(PYTHON, "-c", client, user=bob, check=False).stdout
    assert "refused a connection of bob" in next_line(command.stderr)
    for stranger in (bob, None):
        assert "belongs to amy" in lab.refused("forward", job, f"0:{port}", user=stranger)


def test_a_closed_socket_does_not_pass_for_roots(lab, bob):
    command, local = forward(lab, *start_echo_job(lab, "roots"))
    command.send_signal(signal.SIGSTOP)
    lab.shell(f"echo hi >/dev/tcp/127.0.0.1/{local}", user=bob)
    command.send_signal(signal.SIGCONT)
    assert "refused a connection" in next_line(command.stderr)


def test_a_port_that_nothing_listens_on_is_named_and_the_end_of_the_job_ends_it(lab):
    job, _ = start_echo_job(lab, "deaf")
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        port = unused.getsockname()[1]
        command, local = forward(lab, job, port)
        with pytest.raises(ConnectionResetError), connect(local) as connection:
            connection.recv(1)
    assert f"cannot connect to {port} on g1: Connection refused" in next_line(command.stderr)
    lab.allot("cancel", job)
    assert f"job {job} has ended: cancelled" in command.communicate(timeout=PATIENCE)[1]
    assert command.returncode == 1


def test_a_server_on_the_other_loopback_address_is_reached(lab):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this host has no IPv6")
    _, local = forward(lab, *start_echo_job(lab, "six", host="::1"))
    with connect(local) as connection:
        assert echoes(connection)


def test_it_warns_before_the_time_limit(lab):
    job, port = start_echo_job(lab, "brief", "--time", "8s")
    command, _ = forward(lab, job, port)
    assert f"job {job} reaches its time limit in" in next_line(command.stderr)


@long
def test_it_warns_again_after_an_extension_and_ends_at_the_limit(lab):
    job, port = start_echo_job(lab, "extended", "--time", "16s")
    command, _ = forward(lab, job, port)
    next_line(command.stderr)
    lab.allot("extend", job, "10s")
    assert f"`allot extend {job} DURATION`" in next_line(command.stderr)
    wait_until(lambda: command.poll() is not None, "the job's end to end it")
    assert "time limit" in command.stderr.read()


def test_bad_requests_are_explained(lab):
    job, port = start_echo_job(lab, "twin")
    for ports in ("", "http", "1:2:3", "80:0", "70000:80", ":80"):
        assert "is not LOCAL:PORT" in lab.refused("forward", job, ports)
    assert "choose another port" in lab.refused("forward", job, f"{port}:80")
    assert "no active job called 'nobody'" in lab.refused("forward", "nobody", "0:80")
    assert "is not running" in lab.refused("forward", lab.submit_shell("true", "--hold"), "0:80")
    lab.start(lab.gate(), "--name", "Twin")
    assert f"name one, such as {job}" in lab.refused("forward", "twin", "0:80")
