"""Open-loop load: attempts arrive on a schedule, however slowly the earlier ones are answered."""

import asyncio
import math
import time
from collections.abc import Callable

from voxgate.client import AsyncClient
from voxgate.load.attempts import Attempt, Sample, Workload
from voxgate.load.population import Population


async def drive(
    client: AsyncClient,
    population: Population,
    workload: Workload,
    on_sample: Callable[[Sample], object],
    stop: asyncio.Event,
) -> None:
    """Arrivals end when the time is up or `stop` is set. Attempts under way then finish."""
    start = time.monotonic()

    async def attempt(number: int, due: float) -> None:
        on_sample(await Attempt(client, population, workload, number).make(start, due))

    async with asyncio.TaskGroup() as attempts:
        for number in range(math.ceil(workload.rate * workload.seconds)):
            due = start + number / workload.rate
            while not stop.is_set() and time.monotonic() < due:  # noqa: ASYNC110
                await asyncio.sleep(min(due - time.monotonic(), 0.2))
            if stop.is_set():
                break
            attempts.create_task(attempt(number, due))
            await asyncio.sleep(0)
