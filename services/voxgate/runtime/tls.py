"""Transport security. Plain text is for loopback, unless the operator says otherwise."""

from pathlib import Path

import grpc

from voxgate.client.connection import is_local
from voxgate.runtime.errors import SetupError
from voxgate.runtime.settings import ServerSettings


def public_credentials(settings: ServerSettings, address: str) -> grpc.ServerCredentials | None:
    if pems := _read(settings, address, "tls_key", "tls_cert"):
        return grpc.ssl_server_credentials([(pems[0], pems[1])])
    return None


def worker_credentials(settings: ServerSettings, address: str) -> grpc.ServerCredentials | None:
    """Workers check no API key, so they admit only holders of a mesh certificate."""
    if pems := _read(settings, address, "mesh_key", "mesh_cert", "mesh_ca"):
        return grpc.ssl_server_credentials([(pems[0], pems[1])], pems[2], require_client_auth=True)
    return None


def mesh_credentials(settings: ServerSettings, address: str) -> grpc.ChannelCredentials | None:
    if pems := _read(settings, address, "mesh_ca", "mesh_key", "mesh_cert"):
        return grpc.ssl_channel_credentials(*pems)
    return None


def _read(settings: ServerSettings, address: str, *names: str) -> list[bytes]:
    """The named files, or none if plain text will do at this address."""
    paths: list[Path] = [path for name in names if (path := getattr(settings, name))]
    variables = ", ".join(f"VOXGATE_{name.upper()}" for name in names)
    if not paths and not is_local(address) and not settings.allow_insecure:
        raise SetupError(f"{address} is beyond loopback. Set {variables}, or VOXGATE_ALLOW_INSECURE=true.")
    if 0 < len(paths) < len(names):
        raise SetupError(f"Set all of {variables}, or none.")
    return [path.read_bytes() for path in paths]
