"""How other hosts reach a server: from one of the run's addresses, over TLS, with its key."""

import contextlib
import ipaddress
import logging
import socket
import ssl
from collections.abc import Callable
from pathlib import Path

import psutil

from rl_suite.errors import Refusal, RunError
from rl_suite.runs.files import read_json
from rl_suite.runtime.access.relay import Connect, start_relay, tuned
from rl_suite.runtime.access.tls import TlsStream, tls_context
from rl_suite.runtime.job import Job

log = logging.getLogger(__name__)

HANDSHAKE_SECONDS = 10

Address = ipaddress.IPv4Address | ipaddress.IPv6Address


def parse_ip(text: str) -> Address:
    return ipaddress.ip_address(text.removeprefix("::ffff:").partition("%")[0])


def address_on(interface: str) -> str:
    """This host's address on an interface, or in a subnet. IPv4 comes first."""
    own = [
        (name, address)
        for family in (socket.AF_INET, socket.AF_INET6)
        for name, entries in psutil.net_if_addrs().items()
        for address in (parse_ip(entry.address) for entry in entries if entry.family == family)
        if not (address.version == 6 and address.is_link_local)
    ]
    for name, address in own:
        with contextlib.suppress(ValueError):
            if name == interface or address in ipaddress.ip_network(interface, strict=False):
                return str(address)
    choices = ", ".join(f"{name} ({address})" for name, address in own)
    raise Refusal(
        f"cluster.interface={interface} names no interface or subnet in which "
        f"{socket.gethostname()} has an address. It has {choices}."
    )


def admitted_hosts(job: Job) -> Callable[[Address], bool]:
    """Whether an address is one of the job's: listed in its config, or in a launcher's report."""
    listed = set()
    for host in {node.host for node in job.nodes if node.host}:
        with contextlib.suppress(OSError):
            listed |= {parse_ip(str(found[4][0])) for found in socket.getaddrinfo(host, None)}

    def admits(address: Address) -> bool:
        if job.config.cluster.admit_all or address.is_loopback or address in listed:
            return True
        reports = (read_json(job.run.launcher_file(node.name)) for node in job.nodes)
        return any(address in map(parse_ip, report.get("addresses", ())) for report in reports)

    return admits


def open_gateway(
    address: str, port: int, connect: Connect, admits: Callable[[Address], bool], key_file: Path
) -> int:
    """Listens on one address, or on all if that is empty. Returns the port that it took."""
    is_dual = not address and socket.has_dualstack_ipv6()
    family = socket.AF_INET6 if is_dual or ":" in address else socket.AF_INET
    try:
        listener = socket.create_server(
            (address, port), family=family, backlog=socket.SOMAXCONN, dualstack_ipv6=is_dual
        )
    except OSError as error:
        where = address or socket.gethostname()
        raise RunError(f"Cannot listen on port {port} of {where}: {error.strerror}.") from None
    context = tls_context(key_file, is_server=True)
    said: set[str] = set()

    def admit(client: socket.socket) -> TlsStream | None:
        client.settimeout(HANDSHAKE_SECONDS)
        reason, detail = "is no host of this run", ""
        if admits(source := parse_ip(client.getpeername()[0])):
            try:
                return TlsStream(client, context)
            except OSError as error:
                reason, detail = "did not prove that it has this run's key", f" ({error})"
        if reason not in said:
            said.add(reason)
            log.warning("A server refused %s, which %s%s.", source, reason, detail)
        return None

    return start_relay(listener, admit, connect)


def dial_gateway(address: tuple[str, int], key_file: Path) -> TlsStream:
    """A connection to the server behind a gateway. Raises an `OSError` that says why not."""
    context = tls_context(key_file, is_server=False)
    gateway = socket.create_connection(address, timeout=HANDSHAKE_SECONDS)
    try:
        return TlsStream(tuned(gateway), context)
    except OSError as error:
        gateway.close()
        if isinstance(error, ssl.SSLError):
            raise ConnectionError(f"what listens there lacks this run's key ({error})") from error
        if isinstance(error, ConnectionError):
            raise ConnectionError("it does not admit this host") from error
        raise
