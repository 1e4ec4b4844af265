"""Where a client connects, and as whom."""

import ipaddress
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import grpc

DEFAULT_ADDRESS = "127.0.0.1:50051"

_OPTIONS = [
    # An export holds the enrolment audio.
    ("grpc.max_receive_message_length", -1),
    # Every address of the name gets calls, as with a headless Service in Kubernetes.
    ("grpc.lb_policy_name", "round_robin"),
    ("grpc.dns_min_time_between_resolutions_ms", 5000),
    ("grpc.max_reconnect_backoff_ms", 2000),
]


def is_local(address: str) -> bool:
    host = address.rpartition(":")[0].strip("[]")
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


@dataclass(frozen=True)
class Connection:
    address: str
    api_key: str = field(repr=False)
    credentials: grpc.ChannelCredentials | None

    @classmethod
    def of(
        cls, address: str | None, api_key: str | None, ca: str | Path | None, insecure: bool | None
    ) -> Self:
        """What is None comes from the environment. Beyond loopback, plain text must be asked for."""
        address = address or os.environ.get("VOXGATE_ADDRESS") or DEFAULT_ADDRESS
        api_key = (api_key or os.environ.get("VOXGATE_API_KEY", "")).strip()
        ca = ca or os.environ.get("VOXGATE_TLS_CA")
        if not api_key or not (api_key.isascii() and api_key.isprintable()):
            raise ValueError("Voxgate needs an API key, in ASCII: pass api_key, or set VOXGATE_API_KEY.")
        if insecure is None:
            allowed = os.environ.get("VOXGATE_ALLOW_INSECURE", "").lower() in ("1", "true", "yes", "on")
            insecure = not ca and (allowed or is_local(address))
        roots = Path(ca).read_bytes() if ca else None
        return cls(address, api_key, None if insecure else grpc.ssl_channel_credentials(roots))

    @property
    def metadata(self) -> tuple[tuple[str, str], ...]:
        return (("authorization", f"Bearer {self.api_key}"),)

    def open(self, api: Any) -> Any:
        """`api` is the module `grpc` or `grpc.aio`."""
        if self.credentials:
            return api.secure_channel(self.address, self.credentials, _OPTIONS)
        return api.insecure_channel(self.address, _OPTIONS)
