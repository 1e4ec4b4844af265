"""A gRPC server with health and reflection."""

from collections.abc import Iterable, Sequence
from importlib import import_module

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from voxgate.runtime.errors import SetupError
from voxgate.runtime.interceptor import Interceptor
from voxgate.runtime.limits import MAX_MESSAGE_BYTES

_OPTIONS = [
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    # Otherwise a second server on the same port starts without complaint and takes half the calls.
    ("grpc.so_reuseport", 0),
    # The gateway pings each second to notice a frozen worker.
    ("grpc.http2.max_ping_strikes", 0),
]


class Server:
    def __init__(
        self, interceptor: Interceptor, servicers: Iterable[object], options: Sequence[tuple[str, int]] = ()
    ) -> None:
        self._server = grpc.aio.server(interceptors=[interceptor], options=[*_OPTIONS, *options])
        self._health = health.aio.HealthServicer()
        self._names = [self._add(servicer) for servicer in servicers]
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        names = [*self._names, health.SERVICE_NAME, reflection.SERVICE_NAME]
        reflection.enable_server_reflection(names, self._server)

    async def start(self, address: str, credentials: grpc.ServerCredentials | None) -> str:
        """Returns the address, with the port that was chosen if it asked for port 0."""
        try:
            if credentials:
                port = self._server.add_secure_port(address, credentials)
            else:
                port = self._server.add_insecure_port(address)
        except RuntimeError as error:
            causes = "the address is in use or is not host:port" + ", or a TLS file is bad" * bool(
                credentials
            )
            raise SetupError(f"Cannot listen on {address}: {causes}.") from error
        for name in self._names:
            await self._health.set(name, health_pb2.HealthCheckResponse.SERVING)
        await self._server.start()
        return f"{address.removesuffix(':0')}:{port}" if address.endswith(":0") else address

    async def stop(self, grace: float) -> None:
        """Takes no new calls, and gives those under way `grace` seconds."""
        await self._health.enter_graceful_shutdown()
        await self._server.stop(grace)

    def _add(self, servicer: object) -> str:
        """Registers a servicer through the generated module that its base class comes from."""
        base = type(servicer).__base__
        assert base is not None
        getattr(import_module(base.__module__), f"add_{base.__name__}_to_server")(servicer, self._server)
        return f"{base.__module__.rpartition('.')[0]}.{base.__name__.removesuffix('Servicer')}"
