"""What happens around every call: admission, telemetry, and errors sent as google.rpc.ErrorInfo."""

import asyncio
import time
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing, suppress
from contextvars import ContextVar
from functools import partial
from typing import Any, NoReturn

import grpc
from google.rpc import error_details_pb2, status_pb2
from structlog.contextvars import bind_contextvars

from voxgate.runtime import metrics, tracing
from voxgate.runtime.errors import InvalidArgument, VoxgateError
from voxgate.runtime.logs import log, log_fault
from voxgate.runtime.overload import DOOR, Door, overloaded, waiting

Context = grpc.aio.ServicerContext[Any, Any]
Metadata = dict[str, Any]
Admit = Callable[[str, Metadata, Context], Awaitable[None]]
"""Runs before a request is read, with the method's full name. It refuses the call by raising."""

REQUEST_ID_HEADER = "x-request-id"
request_id: ContextVar[str] = ContextVar("request_id", default="")

_QUIET_SECONDS = 0.03


class Interceptor(grpc.aio.ServerInterceptor):
    """Counts calls itself: `maximum_concurrent_rpcs` stops limiting after an overload (grpc#41531)."""

    def __init__(self, admit: Admit, max_calls: int, door: Door | None = None) -> None:
        """The public server has a `door`, and the workers have none."""
        self._admit, self._max_calls, self._door = admit, max_calls, door
        self._open = 0
        self._handlers: dict[str, grpc.RpcMethodHandler[Any, Any]] = {}

    async def intercept_service(
        self, continuation: Any, handler_call_details: grpc.HandlerCallDetails
    ) -> Any:
        method = handler_call_details.method
        if method not in self._handlers:
            handler = await continuation(handler_call_details)
            if handler is None or not method.startswith("/voxgate."):
                return handler
            # On the wire one request is a stream of one. Reading it ourselves lets admission come first.
            many, one = grpc.stream_stream_rpc_method_handler, grpc.stream_unary_rpc_method_handler
            make = many if handler.response_streaming else one
            call = partial(self._call, method, handler)
            self._handlers[method] = make(call, handler.request_deserializer, handler.response_serializer)
        return self._handlers[method]

    async def _call(self, method: str, handler: Any, requests: AsyncIterator[Any], context: Context) -> Any:
        metadata: Metadata = dict(context.invocation_metadata() or ())
        service, _, name = method.rpartition(".")[2].partition("/")
        request_id.set(metadata.get(REQUEST_ID_HEADER, "")[:128] or uuid.uuid4().hex)
        bind_contextvars(request_id=request_id.get(), method=name)
        started, result = time.monotonic(), "CANCELLED"

        def succeed() -> None:
            nonlocal result
            result = "OK"

        with tracing.tracer.span(method, metadata, request_id.get()) as end_span:
            self._open += 1
            metrics.OPEN_CALLS.inc()
            try:
                await self._let_in(method, name, metadata, context)
                response = await _run(handler, requests, context, on_result=succeed)
                succeed()
                return response
            except Exception as raised:
                if context.done():
                    return None
                error = _for_callers(raised)
                result = error.reason
                if handler.request_streaming and not self._door:
                    await _let_writes_land(context)
                await _abort(context, error)
            finally:
                self._open -= 1
                metrics.OPEN_CALLS.dec()
                end_span(result)
                self._record(service, name, result, time.monotonic() - started)

    def _record(self, service: str, name: str, result: str, seconds: float) -> None:
        metrics.CALLS.labels(service, name, result).inc()
        if result == "OK":
            metrics.CALL_SECONDS.labels(service, name).observe(seconds)
            if self._door:
                self._door.served(name)
        write = log.info if self._door else log.debug
        write("call", result=result, ms=round(seconds * 1000, 1))

    async def _let_in(self, method: str, name: str, metadata: Metadata, context: Context) -> None:
        if self._open > self._max_calls:
            raise overloaded()
        if self._door is None:
            return await self._admit(method, metadata, context)
        self._door.check(name)
        DOOR.set(self._door)
        with waiting():
            await self._admit(method, metadata, context)
        return self._door.enter(name)


async def _run(
    handler: Any, requests: AsyncIterator[Any], context: Context, on_result: Callable[[], None]
) -> Any:
    behaviour = handler.unary_unary or handler.unary_stream or handler.stream_unary or handler.stream_stream
    request = requests if handler.request_streaming else await context.read()
    if request is grpc.aio.EOF:
        raise InvalidArgument("INVALID_REQUEST", "The call has no request.")
    if not handler.response_streaming:
        with waiting():
            return await behaviour(request, context)
    async with aclosing(behaviour(request, context)) as responses:
        async for response in responses:
            # A caller may hang up as soon as they have this, and they were served all the same.
            if any(field.name in ("decision", "user") for field, _ in response.ListFields()):
                on_result()
            await context.write(response)
    return None


def _for_callers(error: Exception) -> VoxgateError:
    if isinstance(error, VoxgateError):
        return error
    log_fault("fault", error)
    return VoxgateError("INTERNAL", f"A fault in Voxgate, logged under request id {request_id.get()}.")


async def _let_writes_land(context: Context) -> None:
    """A grpc.aio caller that is writing when a call fails sees INTERNAL in place of the reason."""
    with suppress(TimeoutError):
        while await asyncio.wait_for(context.read(), _QUIET_SECONDS) is not grpc.aio.EOF:
            pass


async def _abort(context: Context, error: VoxgateError) -> NoReturn:
    code = grpc.StatusCode[error.status]
    status = status_pb2.Status(code=code.value[0], message=str(error))
    info = error_details_pb2.ErrorInfo(reason=error.reason, domain="voxgate", metadata=error.metadata)
    status.details.add().Pack(info)
    # The reason is also sent bare, for clients that lack the google.rpc messages.
    trailers = (("grpc-status-details-bin", status.SerializeToString()), ("voxgate-reason", error.reason))
    await context.abort(code, str(error), trailers)
