"""What passes between the page and its backend: JSON both ways, and on a WebSocket the microphone too."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from aiohttp import WSMsgType, web
from aiohttp.typedefs import Handler

from voxgate.client import ApiError

Json = dict[str, Any]
Value = TypeVar("Value")


@dataclass(frozen=True)
class Form:
    """A JSON value from the page, which is trusted in nothing."""

    values: object

    def get(self, name: str, kind: type[Value]) -> Value:
        value = self.values.get(name) if isinstance(self.values, dict) else None
        if not isinstance(value, kind):
            raise ValueError(f"The request needs {name}, of type {kind.__name__}.")
        return value


@dataclass
class Line:
    """A WebSocket. The page sends a form, then 16-bit samples, then any text once it has finished."""

    _socket: web.WebSocketResponse
    _sending: asyncio.TaskGroup
    _finished: bool = False

    async def form(self) -> Form:
        message = await self._socket.receive()
        return Form(message.json() if message.type is WSMsgType.TEXT else None)

    async def audio(self) -> AsyncIterator[bytes]:
        while not self._finished:
            message = await self._socket.receive()
            if message.type is WSMsgType.BINARY:
                yield message.data
            elif message.type is WSMsgType.TEXT:
                self._finished = True
            else:
                # Ending quietly would enrol a person who has cancelled.
                raise ConnectionResetError("The page hung up.")

    def tell(self, event: Json) -> None:
        self._sending.create_task(self._send(event))

    async def _send(self, event: Json) -> None:
        with suppress(ConnectionError):
            await self._socket.send_json(event)


def posted(answer: Callable[[Form], Awaitable[Json]]) -> Handler:
    async def handle(request: web.Request) -> web.StreamResponse:
        try:
            return web.json_response({"result": await answer(Form(await request.json()))})
        except (ApiError, ValueError) as error:
            return web.json_response(_refusal(error))

    return handle


def spoken(converse: Callable[[Form, Line], Awaitable[Json]]) -> Handler:
    async def handle(request: web.Request) -> web.StreamResponse:
        socket = web.WebSocketResponse(receive_timeout=60, compress=False)
        await socket.prepare(request)
        async with asyncio.TaskGroup() as sending:
            line = Line(socket, sending)
            try:
                line.tell({"result": await converse(await line.form(), line)})
            except (ApiError, ValueError) as error:
                line.tell(_refusal(error))
            except (ConnectionError, TimeoutError):
                pass
        return socket

    return handle


def _refusal(error: ApiError | ValueError) -> Json:
    if isinstance(error, ApiError):
        return {"error": {**error.metadata, "reason": error.reason, "message": error.message}}
    return {"error": {"reason": "INVALID_REQUEST", "message": str(error)}}
