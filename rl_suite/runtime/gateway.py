"""The door through which other hosts reach a server, which itself hears only loopback."""

import contextlib
import ipaddress
import logging
import socket
import threading
from collections.abc import Callable

from rl_suite.errors import RunError
from rl_suite.runs.files import read_json
from rl_suite.runtime.job import Job

log = logging.getLogger(__name__)

BUFFER_BYTES = 1 << 20

Address = ipaddress.IPv4Address | ipaddress.IPv6Address


def parse_ip(text: str) -> Address:
    return ipaddress.ip_address(text.removeprefix("::ffff:").partition("%")[0])


def admitted_hosts(job: Job) -> Callable[[Address], bool]:
    """Whether an address is one of the job's: listed in its config, or in a launcher's report."""
    listed = set()
    for host in {site.host for site in job.sites if site.host}:
        with contextlib.suppress(OSError):
            listed |= {parse_ip(str(found[4][0])) for found in socket.getaddrinfo(host, None)}

    def admits(address: Address) -> bool:
        if job.config.cluster.admit_all or address.is_loopback or address in listed:
            return True
        reports = (read_json(job.run.site_file(site.name)) for site in job.sites)
        return any(address in map(parse_ip, report.get("addresses", ())) for report in reports)

    return admits


def open_gateway(host: str, port: int, inner_port: int, admits: Callable[[Address], bool]) -> int:
    """Relays admitted connections to `inner_port`, from threads. Returns the port that it took."""
    try:
        if host in ("localhost", "127.0.0.1"):
            door = socket.create_server(("127.0.0.1", port))
        elif socket.has_dualstack_ipv6():
            door = socket.create_server(("", port), family=socket.AF_INET6, dualstack_ipv6=True)
        else:
            door = socket.create_server(("", port))
    except OSError as error:
        raise RunError(f"Cannot listen on port {port} of {host}: {error.strerror}.") from None
    threading.Thread(target=_keep_door, args=(door, inner_port, admits), daemon=True).start()
    return door.getsockname()[1]


def _keep_door(door: socket.socket, inner_port: int, admits: Callable[[Address], bool]) -> None:
    has_warned = False
    while True:
        with contextlib.suppress(OSError):
            outer, (source, *_) = door.accept()
            if admits(parse_ip(source)):
                threading.Thread(target=_relay, args=(outer, inner_port), daemon=True).start()
                continue
            outer.close()
            if not has_warned:
                has_warned = True
                log.warning("A server refused %s, which is no host of this run.", parse_ip(source))


def _relay(outer: socket.socket, inner_port: int) -> None:
    with (
        contextlib.suppress(OSError),
        outer,
        socket.create_connection(("127.0.0.1", inner_port)) as inner,
    ):
        outer.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        back = threading.Thread(target=_pump, args=(inner, outer), daemon=True)
        back.start()
        _pump(outer, inner)
        back.join()


def _pump(source: socket.socket, sink: socket.socket) -> None:
    """Until either end closes, which then ends the other direction too."""
    buffer = memoryview(bytearray(BUFFER_BYTES))
    with contextlib.suppress(OSError):
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while size := source.recv_into(buffer):
            sink.sendall(buffer[:size])
    for end in (source, sink):
        with contextlib.suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)
