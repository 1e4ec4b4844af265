"""Calls that outlive a replica: workers keep no state, so a call that fails is made again on another."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any, Generic, Self, TypeVar

import grpc
from google.protobuf.message import Message

from voxgate.client.errors import ApiError
from voxgate.gateway.workers.replicas import Replica, Replicas
from voxgate.runtime import metrics, tracing
from voxgate.runtime.errors import InvalidArgument, ResourceExhausted, Unavailable
from voxgate.runtime.interceptor import REQUEST_ID_HEADER, request_id
from voxgate.runtime.logs import log
from voxgate.runtime.overload import waiting
from voxgate.runtime.worker import MODEL_HEADER

Request = TypeVar("Request", bound=Message)
Response = TypeVar("Response", bound=Message)

_MOST_TRIES = 3


class Outbox(Generic[Request]):
    """The requests of one stream, kept so that they can be sent again from the start."""

    def __init__(self) -> None:
        self._sent: list[Request] = []
        self._changed = asyncio.Event()
        self.closed = False

    def put(self, request: Request) -> None:
        self._sent.append(request)
        self._changed.set()

    def close(self) -> None:
        self.closed = True
        self._changed.set()

    @property
    def only_request(self) -> Request | None:
        return self._sent[0] if self.closed and len(self._sent) == 1 else None

    async def replay(self) -> AsyncIterator[Request]:
        position = 0
        while position < len(self._sent) or not self.closed:
            if position < len(self._sent):
                yield self._sent[position]
                position += 1
            else:
                self._changed.clear()
                await self._changed.wait()


@dataclass(frozen=True)
class Route(Generic[Response]):
    """One method of one worker, for one model version, until a time on the monotonic clock."""

    replicas: Replicas
    method: str
    response_type: type[Response]
    version: str
    deadline: float

    async def call(self, request: Message) -> Response:
        tried: list[Replica] = []
        while True:
            replica = await self.next_replica(tried)
            try:
                with self.awaited():
                    response: Response = await self.start(replica, "unary_unary", request)
            except grpc.aio.AioRpcError as error:
                self.raise_unless_retryable(error, tried)
            else:
                return response

    async def next_replica(self, tried: list[Replica]) -> Replica:
        tried.append(await self.replicas.pick(self.version, self.deadline, tried))
        return tried[-1]

    @contextmanager
    def awaited(self) -> Iterator[None]:
        """Surrounds a wait that the caller feels."""
        started = time.monotonic()
        with waiting():
            yield
        metrics.STAGE_SECONDS.labels(self.replicas.name).observe(time.monotonic() - started)

    def start(self, replica: Replica, shape: str, requests: object) -> Any:
        if (invoke := replica.methods.get((self.method, shape))) is None:
            path = f"/voxgate.internal.v1.{self.replicas.name.title()}Service/{self.method}"
            invoke = replica.methods[self.method, shape] = getattr(replica.channel, shape)(
                path, lambda request: request.SerializeToString(), self.response_type.FromString
            )
        trace = tracing.tracer.headers().items()
        metadata = ((MODEL_HEADER, self.version), (REQUEST_ID_HEADER, request_id.get()), *trace)
        call = invoke(requests, timeout=self.deadline - time.monotonic(), metadata=metadata)
        replica.open_calls += 1
        call.add_done_callback(replica.call_ended)
        return call

    def raise_unless_retryable(self, failure: grpc.aio.AioRpcError, tried: list[Replica]) -> None:
        error = ApiError.of(failure)
        if error.code == grpc.StatusCode.INVALID_ARGUMENT:
            raise InvalidArgument(error.reason, error.message, **error.metadata) from None
        log.warning("worker call failed", worker=self.replicas.name, reason=error.reason, cause=error.message)
        metrics.WORKER_FAILURES.labels(self.replicas.name, error.reason).inc()
        last = len(tried) >= min(_MOST_TRIES, self.replicas.count(self.version))
        if error.reason == "OVERLOADED" and last:
            raise ResourceExhausted(error.reason, error.message) from None
        if error.code == grpc.StatusCode.DEADLINE_EXCEEDED or len(tried) >= _MOST_TRIES:
            raise Unavailable(
                "UNAVAILABLE", f"The {self.replicas.name} service did not answer in time."
            ) from None


class Stream(Generic[Request, Response]):
    """A streaming call. Equal requests get equal responses, so a new replica's first few are skipped."""

    def __init__(self, route: Route[Response], outbox: Outbox[Request] | None = None) -> None:
        """An `outbox` that is given is fed by the caller, and until they close it the wait is theirs."""
        self._route, self._outbox, self._callers_pace = route, outbox or Outbox(), outbox is not None
        self._tried: list[Replica] = []
        self._call: Any = None
        self._delivered = self._received = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._call:
            self._call.cancel()

    async def send(self, request: Request, last: bool = False) -> None:
        self._outbox.put(request)
        if last:
            self._outbox.close()
        await self._open()

    def close(self) -> None:
        self._outbox.close()

    async def receive(self) -> Response:
        async for response in self:
            return response
        raise Unavailable("UNAVAILABLE", f"The {self._route.replicas.name} service ended a call early.")

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Response:
        with nullcontext() if self._callers_pace and not self._outbox.closed else self._route.awaited():
            return await self._next()

    async def _next(self) -> Response:
        while True:
            await self._open()
            try:
                response: Response = await self._call.read()
            except grpc.aio.AioRpcError as error:
                self._call, self._received = None, 0
                self._route.raise_unless_retryable(error, self._tried)
                continue
            if response is grpc.aio.EOF:  # type: ignore[comparison-overlap]
                raise StopAsyncIteration
            self._received += 1
            if self._received > self._delivered:
                self._delivered += 1
                return response

    async def _open(self) -> None:
        if self._call is None:
            replica = await self._route.next_replica(self._tried)
            # The wire is the same, and one request needs no task to write it.
            if (request := self._outbox.only_request) is not None:
                self._call = self._route.start(replica, "unary_stream", request)
            else:
                self._call = self._route.start(replica, "stream_stream", self._outbox.replay())
