"""Carries a conversation over an asyncio stream.

When a write meets the end of a call, grpc.aio makes up an INTERNAL status (grpc#36066). It may come after
the true status and replace it, or come first and be replaced.
"""

import asyncio
from collections.abc import AsyncIterable, AsyncIterator
from typing import Any, Generic

import grpc

from voxgate.client.calls import Result
from voxgate.client.streams import Chunks, Conversation

_MADE_UP = "Internal error from Core"
_PAUSES = (0.001, 0.01, 0.1, 0.5)


class AsyncStream(Generic[Result]):
    def __init__(self, call: grpc.aio.StreamStreamCall[Any, Any], conversation: Conversation[Result]) -> None:
        self._call, self._conversation = call, conversation
        self._answered, self._writing = asyncio.Event(), asyncio.Lock()
        self._sender = asyncio.create_task(self._send())
        call.add_done_callback(self._keep_status)

    async def result(self) -> Result:
        conversation = self._conversation
        try:
            async for response in self._call:
                self._answered.set()
                if (result := conversation.hear(response)) is not None:
                    return result
                if conversation.satisfied:
                    await self._stop_sending()
            raise conversation.error(None)
        except grpc.RpcError:
            raise conversation.error(await self._true_failure()) from None
        except asyncio.CancelledError as cancellation:
            raise conversation.failure or cancellation from None
        finally:
            self._call.cancel()
            self._sender.cancel()

    async def _send(self) -> None:
        try:
            async for request in self._requests():
                async with self._writing:
                    await self._call.write(request)
            async with self._writing:
                await self._call.done_writing()
        except (Exception, asyncio.CancelledError) as error:
            if not (self._call.done() or self._conversation.satisfied):
                self._conversation.failure = error
                self._call.cancel()

    async def _requests(self) -> AsyncIterator[Any]:
        conversation = self._conversation
        yield conversation.opening
        # No microphone is opened for a call that is refused.
        await self._answered.wait()
        for turn, chunks in enumerate(conversation.turns):
            if turn:
                yield conversation.next_turn()
            async for chunk in _each(chunks):
                yield conversation.audio(chunk)
                if conversation.wanted_turn > turn:
                    break

    async def _stop_sending(self) -> None:
        # To cancel a write would cancel the call.
        async with self._writing:
            self._sender.cancel()
            await self._call.done_writing()

    def _keep_status(self, _: object) -> None:
        """A write that is cancelled cannot replace the status."""
        self._sender.cancel()

    async def _true_failure(self) -> grpc.RpcError:
        call = self._call
        for seconds in _PAUSES:
            if await call.details() == _MADE_UP:
                await asyncio.sleep(seconds)
        return grpc.aio.AioRpcError(
            await call.code(), grpc.aio.Metadata(), await call.trailing_metadata(), await call.details()
        )


async def _each(chunks: Chunks) -> AsyncIterator[bytes]:
    if isinstance(chunks, AsyncIterable):
        async for chunk in chunks:
            yield chunk
    else:
        for chunk in chunks:
            yield chunk
