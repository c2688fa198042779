"""The connection between two hosts, on loopback."""

import contextlib
import os
import random
import socket
import ssl
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest

from rl_suite.errors import RunError
from rl_suite.runtime.access.certificate import create_certificate
from rl_suite.runtime.access.gateway import dial_gateway, open_gateway
from rl_suite.runtime.access.proxy import LOOPBACK, open_proxy
from rl_suite.runtime.access.relay import start_relay

KEY, OTHER_KEY = Path("key.pem"), Path("other.pem")


@pytest.fixture
def gateway():
    """Its address, and the connections that it made to a server that echoes."""
    reached = []

    def echo(end):
        with end, contextlib.suppress(OSError):
            while data := end.recv(1 << 16):
                end.sendall(data)

    def connect():
        ours, theirs = socket.socketpair()
        threading.Thread(target=echo, args=[theirs], daemon=True).start()
        reached.append(ours)
        return ours

    create_certificate(KEY)
    create_certificate(OTHER_KEY)
    return (LOOPBACK, open_gateway(LOOPBACK, 0, connect, lambda _: True, KEY)), reached


def echoed(address, message):
    """Through a proxy, as a worker's calls go, and in both directions at once."""
    port = open_proxy(0, lambda: dial_gateway(address, KEY))
    with socket.create_connection((LOOPBACK, port), timeout=60) as client:
        threading.Thread(target=client.sendall, args=[message], daemon=True).start()
        return client.makefile("rb").read(len(message))


@pytest.mark.parametrize("size", [1, 16_384, 20_000_001])
def test_every_byte_arrives_while_a_silent_client_waits(size, gateway):
    message = random.Random(0).randbytes(size)
    with socket.create_connection(gateway[0]):
        assert echoed(gateway[0], message) == message


def test_a_recording_shows_no_plain_text_and_cannot_be_replayed(gateway):
    (address, reached), sent, answered = gateway, bytearray(), bytearray()

    def recording(end, record):
        def sendall(data):
            record.extend(data)
            end.sendall(data)

        others = {name: getattr(end, name) for name in ("recv_into", "shutdown", "close")}
        return SimpleNamespace(sendall=sendall, **others)

    port = start_relay(
        socket.create_server((LOOPBACK, 0)),
        lambda client: recording(client, answered),
        lambda: recording(socket.create_connection(address), sent),
    )
    message = b"weights " * 100
    assert echoed((LOOPBACK, port), message) == message
    assert all(len(way) > len(message) and b"weights" not in way for way in (sent, answered))
    with socket.create_connection(address, 60) as again, contextlib.suppress(ConnectionError):
        again.sendall(sent)
        again.makefile("rb").read()
    assert len(reached) == 1


@pytest.mark.parametrize("key", [None, OTHER_KEY])
def test_a_gateway_refuses_a_client_without_the_key(key, gateway):
    address, reached = gateway
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    if key:
        context.load_cert_chain(key)
    with (
        context.wrap_socket(socket.create_connection(address, 10)) as client,
        pytest.raises((ssl.SSLError, ConnectionError)),
    ):
        client.recv(1)
    assert not reached


def test_a_client_says_whether_the_key_or_its_address_is_at_fault(gateway):
    with pytest.raises(ConnectionError, match="lacks this run's key"):
        dial_gateway(gateway[0], OTHER_KEY)
    port = open_gateway(LOOPBACK, 0, socket.socket, lambda _: False, KEY)
    with pytest.raises(ConnectionError, match="does not admit this host"):
        dial_gateway((LOOPBACK, port), KEY)


def test_no_key_is_written_where_permissions_are_ignored(monkeypatch):
    real_open = os.open  # a stand-in for a FAT or SMB mount

    def open_to_all(path, flags, mode):
        os.fchmod(descriptor := real_open(path, flags, mode), 0o755)
        return descriptor

    with monkeypatch.context() as patch, pytest.raises(RunError, match="ignores permissions"):
        patch.setattr(os, "open", open_to_all)
        create_certificate(KEY)
    assert KEY.read_bytes() == b""
