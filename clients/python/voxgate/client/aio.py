"""The asyncio client."""

import asyncio
from collections.abc import AsyncIterable, AsyncIterator, Callable, Coroutine
from functools import wraps
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Self

import grpc

from voxgate.client import calls, streams
from voxgate.client.calls import Call, Result, method_for
from voxgate.client.connection import Connection
from voxgate.client.errors import ApiError
from voxgate.client.streams import Chunks, Conversation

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
        conversation, answered = describe(*args, **kwargs), asyncio.Event()
        invoke = self.channel.stream_stream(*method_for(conversation.opening))
        responses = invoke(_requests(conversation, answered), metadata=self.metadata)
        try:
            async for response in responses:
                answered.set()
                if (result := conversation.hear(response)) is not None:
                    return result
            raise conversation.error(None)
        except grpc.RpcError as failure:
            raise conversation.error(failure) from None
        except asyncio.CancelledError as cancellation:
            raise conversation.failure or cancellation from None
        finally:
            conversation.turns = ()
            answered.set()
            responses.cancel()

    return method


async def _requests(conversation: Conversation[Any], answered: asyncio.Event) -> AsyncIterator[Any]:
    yield conversation.opening
    # No microphone is opened for a call that is refused, and no write in flight can mask the refusal.
    await answered.wait()
    try:
        for turn, chunks in enumerate(conversation.turns):
            if turn:
                yield conversation.next_turn()
            async for chunk in _each(chunks):
                yield conversation.audio(chunk)
                if conversation.wanted_turn > turn:
                    break
    except Exception as error:
        conversation.failure = error
        raise


async def _each(chunks: Chunks) -> AsyncIterator[bytes]:
    if isinstance(chunks, AsyncIterable):
        async for chunk in chunks:
            yield chunk
    else:
        for chunk in chunks:
            yield chunk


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
