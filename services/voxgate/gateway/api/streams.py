"""What the three streaming methods share."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from typing import Any, TypeVar

from google.protobuf.message import Message

from voxgate.gateway.checks import invalid
from voxgate.runtime.errors import DeadlineExceeded

Request = TypeVar("Request", bound=Message)
Event = TypeVar("Event")


async def opening(requests: AsyncIterator[Request], idle_seconds: float) -> Request:
    try:
        first = await asyncio.wait_for(anext(requests, None), idle_seconds)
    except TimeoutError:
        raise DeadlineExceeded("STREAM_TIMEOUT", f"The stream sent nothing for {idle_seconds:g} s.") from None
    if first is None or not first.HasField("config"):
        raise invalid("A stream's first message must have a config.")
    return first


@asynccontextmanager
async def events_of(
    work: Callable[[Callable[[Event], None]], Coroutine[Any, Any, Event]],
) -> AsyncIterator[AsyncIterator[Event]]:
    """Gives what `work` emits, then what it returns. A caller who reads slowly does not hold it up."""
    events: asyncio.Queue[Event | None] = asyncio.Queue()
    task = asyncio.create_task(work(events.put_nowait))
    task.add_done_callback(lambda _: events.put_nowait(None))

    async def in_order() -> AsyncIterator[Event]:
        while (event := await events.get()) is not None:
            yield event
        yield task.result()

    try:
        yield in_order()
    finally:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)
