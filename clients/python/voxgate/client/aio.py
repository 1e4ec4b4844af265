"""The asyncio client."""

from collections.abc import Callable, Coroutine
from functools import wraps
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Self

import grpc

from voxgate.client import calls, streams
from voxgate.client.aio_streams import AsyncStream
from voxgate.client.calls import Call, Result, method_for
from voxgate.client.connection import Connection
from voxgate.client.errors import ApiError
from voxgate.client.streams import Conversation

Arguments = ParamSpec("Arguments")


def _unary(
    describe: Callable[Arguments, Call[Result]],
) -> Callable[Concatenate["AsyncClient", Arguments], Coroutine[Any, Any, Result]]:
    @wraps(describe, assigned=("__name__", "__doc__"))
    async def method(self: "AsyncClient", /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        call = describe(*args, **kwargs)
        invoke = self.channel.unary_unary(*method_for(call.request))
        try:
            return call.read(await invoke(call.request, timeout=self.timeout, metadata=self.metadata))
        except grpc.RpcError as failure:
            raise ApiError.of(failure) from None

    return method


def _streaming(
    describe: Callable[Arguments, Conversation[Result]],
) -> Callable[Concatenate["AsyncClient", Arguments], Coroutine[Any, Any, Result]]:
    @wraps(describe, assigned=("__name__", "__doc__"))
    async def method(self: "AsyncClient", /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        conversation = describe(*args, **kwargs)
        invoke = self.channel.stream_stream(*method_for(conversation.opening))
        return await AsyncStream(invoke(metadata=self.metadata), conversation).result()

    return method


class AsyncClient:
    """`Client` for asyncio, with the same arguments and methods. Make it inside the running loop."""

    def __init__(
        self,
        address: str | None = None,
        api_key: str | None = None,
        *,
        ca: str | Path | None = None,
        insecure: bool | None = None,
        timeout: float | None = 30,
    ) -> None:
        connection = Connection.of(address, api_key, ca, insecure)
        self.channel: grpc.aio.Channel = connection.open(grpc.aio)
        self.metadata, self.timeout = connection.metadata, timeout

    enroll = _unary(calls.enroll)
    challenge = _unary(calls.challenge)
    authenticate = _unary(calls.authenticate)
    verify = _unary(calls.verify)
    decision = _unary(calls.decision)
    signing_keys = _unary(calls.signing_keys)
    user = _unary(calls.user)
    users = _unary(calls.users)
    set_question = _unary(calls.set_question)
    delete_question = _unary(calls.delete_question)
    provision_totp = _unary(calls.provision_totp)
    unlock = _unary(calls.unlock)
    opt_out = _unary(calls.opt_out)
    export = _unary(calls.export)
    delete = _unary(calls.delete)
    call = _unary(calls.call)
    enroll_stream = _streaming(streams.enroll_stream)
    authenticate_stream = _streaming(streams.authenticate_stream)
    verify_stream = _streaming(streams.verify_stream)

    async def close(self) -> None:
        await self.channel.close(None)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
