"""A server's secret, and how two hosts prove to each other that they know it without sending it."""

import hmac
import os
import secrets
import socket
from pathlib import Path

from rl_suite.errors import RunError

SIZE = 32
"""The bytes of a secret, of a challenge and of a proof."""


def create_secret(path: Path) -> bytes:
    """Writes a new one to a file that only this user can read."""
    path.unlink(missing_ok=True)
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        if os.fstat(file.fileno()).st_mode & 0o077:
            raise RunError(
                f"The file system of {path.parent} ignores permissions, so other users could read "
                "the secret that admits hosts to this run. Choose a run_dir on another."
            )
        file.write(secret := secrets.token_bytes(SIZE))
    return secret


def challenge(client: socket.socket, secret: bytes) -> bool:
    """The server's side: whether the client knows the secret. Only then is it proved in turn."""
    client.sendall(ours := secrets.token_bytes(SIZE))
    both = ours + _receive(client)
    if is_known := hmac.compare_digest(_receive(client), _proof(secret, b"client", both)):
        client.sendall(_proof(secret, b"server", both))
    return is_known


def respond(server: socket.socket, secret: bytes) -> None:
    """The client's side. Raises a `ConnectionError` unless each accepts the other."""
    if not (theirs := _receive(server)):
        raise ConnectionError("it does not admit this host")
    ours = secrets.token_bytes(SIZE)
    server.sendall(ours + _proof(secret, b"client", theirs + ours))
    if not hmac.compare_digest(_receive(server), _proof(secret, b"server", theirs + ours)):
        raise ConnectionError("what listens there does not share this run's secret")


def _proof(secret: bytes, side: bytes, challenges: bytes) -> bytes:
    return hmac.digest(secret, side + challenges, "sha256")


def _receive(peer: socket.socket) -> bytes:
    """`SIZE` bytes, or fewer if the peer leaves."""
    received = b""
    while len(received) < SIZE and (more := peer.recv(SIZE - len(received))):
        received += more
    return received
