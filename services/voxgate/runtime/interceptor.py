"""What happens around every call: admission, a log line, and errors sent as google.rpc.ErrorInfo."""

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

from voxgate.runtime.errors import InvalidArgument, ResourceExhausted, VoxgateError
from voxgate.runtime.logs import log, log_fault

Context = grpc.aio.ServicerContext[Any, Any]
Metadata = dict[str, Any]
Admit = Callable[[str, Metadata, Context], Awaitable[None]]
"""Runs before a request is read, with the method's full name. It refuses the call by raising."""

REQUEST_ID_HEADER = "x-request-id"
request_id: ContextVar[str] = ContextVar("request_id", default="")

_QUIET_SECONDS = 0.03


class Interceptor(grpc.aio.ServerInterceptor):
    """Counts calls itself: `maximum_concurrent_rpcs` stops limiting after an overload (grpc#41531)."""

    def __init__(self, admit: Admit, max_calls: int, public: bool) -> None:
        self._admit, self._max_calls, self._public = admit, max_calls, public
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
        request_id.set(metadata.get(REQUEST_ID_HEADER, "")[:128] or uuid.uuid4().hex)
        bind_contextvars(request_id=request_id.get(), method=method.rpartition("/")[2])
        started, result = time.monotonic(), "CANCELLED"
        self._open += 1
        try:
            if self._open > self._max_calls:
                raise ResourceExhausted("OVERLOADED", "The service is at capacity. Retry with backoff.")
            await self._admit(method, metadata, context)
            response = await _run(handler, requests, context)
            result = "OK"
            return response
        except Exception as raised:
            if context.done():
                return None
            error = _for_callers(raised)
            result = error.reason
            if handler.request_streaming and not self._public:
                await _let_writes_land(context)
            await _abort(context, error)
        finally:
            self._open -= 1
            write = log.info if self._public else log.debug
            write("call", result=result, ms=round((time.monotonic() - started) * 1000, 1))


async def _run(handler: Any, requests: AsyncIterator[Any], context: Context) -> Any:
    behaviour = handler.unary_unary or handler.unary_stream or handler.stream_unary or handler.stream_stream
    request = requests if handler.request_streaming else await context.read()
    if request is grpc.aio.EOF:
        raise InvalidArgument("INVALID_REQUEST", "The call has no request.")
    if not handler.response_streaming:
        return await behaviour(request, context)
    async with aclosing(behaviour(request, context)) as responses:
        async for response in responses:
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
    await context.abort(code, str(error), (("grpc-status-details-bin", status.SerializeToString()),))
