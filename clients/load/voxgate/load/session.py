"""A whole run in the terminal: enrol, drive, show, clean up."""

import asyncio
import signal

from rich.console import Console
from rich.live import Live

from voxgate.client import ApiError, AsyncClient
from voxgate.load.arrivals import drive
from voxgate.load.attempts import Sample, Scenario, Workload
from voxgate.load.population import Population
from voxgate.load.report import Report


async def run(client: AsyncClient, population: Population, users: int, workload: Workload) -> list[Sample]:
    """Ctrl-C during the load ends the arrivals, and what was measured is still reported."""
    console, stop, samples = Console(stderr=True), asyncio.Event(), list[Sample]()
    # Fails now, before anybody is enrolled, if the key could not erase them afterwards.
    await client.users(page_size=1)
    try:
        if workload.scenario is not Scenario.ENROLL:
            with console.status(f"Enrolling {users} users"):
                await population.grow(client, users)
        asyncio.get_running_loop().add_signal_handler(signal.SIGINT, stop.set)
        live = Live(
            get_renderable=lambda: Report.of(samples.copy()).table(),
            console=console,
            refresh_per_second=1,
            transient=True,
        )
        with live:
            await drive(client, population, workload, samples.append, stop)
    finally:
        try:
            await population.erase(client)
        except ApiError as error:
            console.print(f"Users named {population.prefix}-* are left behind: {error}", markup=False)
    return samples
