"""A server's key and certificate. Whoever can read their file is one of the run's processes."""

import os
from datetime import datetime
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from rl_suite.errors import RunError


def create_certificate(path: Path) -> None:
    """Writes a new key and its self-signed certificate to a file that only this user can read."""
    key, name = Ed25519PrivateKey.generate(), x509.Name.from_rfc4514_string("CN=rl_suite")
    certificate = x509.CertificateBuilder(
        issuer_name=name,
        subject_name=name,
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=datetime(1970, 1, 1),  # so that no two hosts' clocks need agree
        not_valid_after=datetime(9999, 12, 31),
    ).sign(key, None)
    path.unlink(missing_ok=True)
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        if os.fstat(file.fileno()).st_mode & 0o077:
            raise RunError(
                f"The file system of {path.parent} ignores permissions, so other users could read "
                "the key that admits hosts to this run. Choose a run_dir on another."
            )
        file.write(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
        file.write(certificate.public_bytes(Encoding.PEM))
