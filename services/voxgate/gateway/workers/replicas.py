"""The replicas of one worker. The gateway balances by itself, because it must route by model version."""

import asyncio
import random
import socket
import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import grpc

from voxgate.internal.v1 import worker_pb2, worker_pb2_grpc
from voxgate.runtime import metrics
from voxgate.runtime.errors import SetupError, Unavailable
from voxgate.runtime.limits import MAX_MESSAGE_BYTES
from voxgate.runtime.settings import ServerSettings
from voxgate.runtime.tls import mesh_credentials

_DESCRIBE_SECONDS = 2
_SEARCH_SECONDS, _GLANCE_SECONDS = 2, 0.5
_RETIRING_SECONDS = 700
_OPTIONS = [
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    ("grpc.enable_retries", 0),
    ("grpc.enable_http_proxy", 0),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 500),
    # A frozen worker keeps its socket open, so only an unanswered ping gives it away.
    ("grpc.keepalive_time_ms", 1000),
    ("grpc.keepalive_timeout_ms", 2000),
    ("grpc.http2.ping_timeout_ms", 2000),
    ("grpc.http2.max_pings_without_data", 0),
]


@dataclass(eq=False)
class Replica:
    channel: grpc.aio.Channel
    description: worker_pb2.DescribeResponse
    open_calls: int = 0
    methods: dict[tuple[str, str], Any] = field(default_factory=dict)
    """The channel's callables, by method and call shape."""

    @property
    def connected(self) -> bool:
        """Asking also reconnects, so a replica that has restarted is soon used again."""
        return self.channel.get_state(try_to_connect=True) == grpc.ChannelConnectivity.READY

    def call_ended(self, _: object) -> None:
        self.open_calls -= 1

    async def describe(self) -> None:
        with suppress(grpc.aio.AioRpcError):
            stub = worker_pb2_grpc.WorkerServiceStub(self.channel)
            self.description = await stub.Describe(worker_pb2.DescribeRequest(), timeout=_DESCRIBE_SECONDS)


class Replicas:
    def __init__(self, name: str, addresses: str, settings: ServerSettings) -> None:
        self.name = name
        targets = [address.strip() for address in addresses.split(",")]
        if not all(target.startswith("unix:") or target.rpartition(":")[2].isdecimal() for target in targets):
            raise SetupError(f"VOXGATE_{name.upper()}_ADDRESS must be host:port, or several with commas.")
        self._credentials = {
            target: None if target.startswith("unix:") else mesh_credentials(settings, target)
            for target in targets
        }
        self._replicas: dict[tuple[str, str], Replica] = {}
        self._missing_since: dict[str, float] = {}
        self._retiring: set[asyncio.Task[None]] = set()
        self._refreshing: asyncio.Task[None] | None = None

    def described(self) -> dict[str, worker_pb2.DescribeResponse]:
        """What the connected replicas hold, by model version."""
        held = [replica.description for replica in self._replicas.values() if replica.connected]
        return {description.model_version: description for description in held if description.model_version}

    def count(self, version: str) -> int:
        return len(self._usable(version, ()))

    async def pick(self, version: str, deadline: float, tried: Collection[Replica] = ()) -> Replica:
        """The least busy replica of that version."""
        if not (usable := self._usable(version, tried) or await self._search(version, deadline, tried)):
            raise Unavailable("UNAVAILABLE", f"No {self.name} worker is serving model version {version}.")
        self._missing_since.pop(version, None)
        return min(usable, key=lambda replica: (replica.open_calls, random.random()))

    async def refresh(self) -> None:
        """Looks the names up again and asks each replica what it holds. Calls at once share the work."""
        if self._refreshing is None or self._refreshing.done():
            self._refreshing = asyncio.create_task(self._refresh())
        await asyncio.shield(self._refreshing)

    async def close(self) -> None:
        for task in [*self._retiring, *filter(None, [self._refreshing])]:
            task.cancel()
        for replica in self._replicas.values():
            await replica.channel.close(None)

    def _usable(self, version: str, tried: Collection[Replica]) -> list[Replica]:
        return [
            replica
            for replica in self._replicas.values()
            if replica.description.model_version == version and replica not in tried and replica.connected
        ]

    async def _search(self, version: str, deadline: float, tried: Collection[Replica]) -> list[Replica]:
        """A successor may be a moment from connecting. Once the outage is plain, callers are not kept."""
        now = time.monotonic()
        patient_until = self._missing_since.setdefault(version, now) + _SEARCH_SECONDS
        with suppress(TimeoutError):
            async with asyncio.timeout(min(deadline, max(patient_until, now + _GLANCE_SECONDS)) - now):
                await self.refresh()
                while not self._usable(version, tried) and time.monotonic() < patient_until:
                    await asyncio.sleep(0.05)
                    await self.refresh()
        return self._usable(version, tried)

    async def _refresh(self) -> None:
        for target in self._credentials:
            # While the name service is down, the replicas already known stay.
            with suppress(OSError):
                self._keep_only(target, await _resolve(target))
        await asyncio.gather(*(replica.describe() for replica in self._replicas.values()))
        metrics.REPLICAS.labels(self.name).set(sum(replica.connected for replica in self._replicas.values()))

    def _keep_only(self, target: str, addresses: set[str]) -> None:
        known = {address for of, address in self._replicas if of == target}
        for address in addresses - known:
            self._replicas[target, address] = Replica(
                self._dial(target, address), worker_pb2.DescribeResponse()
            )
        for address in known - addresses:
            # A pod leaves DNS while it is still finishing its calls.
            task = asyncio.create_task(self._replicas.pop((target, address)).channel.close(_RETIRING_SECONDS))
            self._retiring.add(task)
            task.add_done_callback(self._retiring.discard)

    def _dial(self, target: str, address: str) -> grpc.aio.Channel:
        if credentials := self._credentials[target]:
            # The certificate is checked against the name, not the address behind it.
            return grpc.aio.secure_channel(
                address, credentials, [*_OPTIONS, ("grpc.default_authority", target)]
            )
        return grpc.aio.insecure_channel(address, _OPTIONS)


async def _resolve(target: str) -> set[str]:
    if target.startswith("unix:"):
        return {target}
    host, _, port = target.rpartition(":")
    found = await asyncio.to_thread(socket.getaddrinfo, host.strip("[]"), port, type=socket.SOCK_STREAM)
    return {
        f"ipv6:[{address[0]}]:{port}" if family == socket.AF_INET6 else f"ipv4:{address[0]}:{port}"
        for family, *_, address in found
    }
