"""TLS 1.3 between hosts. Both ends present the server's certificate, and trust no other."""

import contextlib
import socket
import ssl
import threading
from pathlib import Path

from rl_suite.runtime.access.relay import BUFFER_BYTES


def tls_context(key_file: Path, is_server: bool) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER if is_server else ssl.PROTOCOL_TLS_CLIENT)
    context.minimum_version = ssl.TLSVersion.TLSv1_3
    context.check_hostname = False  # the certificate is of one server, whatever its host is called
    context.verify_mode = ssl.CERT_REQUIRED
    context.load_cert_chain(key_file)
    context.load_verify_locations(key_file)
    if is_server:
        context.num_tickets = 0
    return context


class TlsStream:
    """A connection that one thread may read while another writes, which `SSLSocket` forbids.

    OpenSSL works on buffers under a lock, and the socket is waited for outside it.
    """

    def __init__(self, peer: socket.socket, context: ssl.SSLContext) -> None:
        """Shakes hands within the socket's timeout, or raises an `OSError`."""
        self._peer, self._lock = peer, threading.Lock()
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        is_server = context.protocol == ssl.PROTOCOL_TLS_SERVER
        self._tls = context.wrap_bio(self._incoming, self._outgoing, is_server)
        while not self._shake_hands():
            self._receive()
        peer.settimeout(None)

    def recv_into(self, buffer: memoryview) -> int:
        """Fills it with as many records as have arrived, and waits only if none has."""
        size = 0
        while True:
            with self._lock, contextlib.suppress(ssl.SSLWantReadError):
                while size < len(buffer) and (record := self._tls.read(len(buffer) - size)):
                    buffer[size : size + len(record)] = record
                    size += len(record)
                return size
            if size:
                return size
            self._receive()

    def sendall(self, data: memoryview) -> None:
        with self._lock:
            self._tls.write(data)
            records = self._outgoing.read()
        self._peer.sendall(records)

    def shutdown(self, how: int) -> None:
        self._peer.shutdown(how)

    def close(self) -> None:
        self._peer.close()

    def _shake_hands(self) -> bool:
        try:
            self._tls.do_handshake()
        except ssl.SSLWantReadError:
            return False
        finally:
            self._peer.sendall(self._outgoing.read())
        return True

    def _receive(self) -> None:
        if not (records := self._peer.recv(BUFFER_BYTES)):
            raise ConnectionResetError("the peer closed the connection")
        with self._lock:
            self._incoming.write(records)
