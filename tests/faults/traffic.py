"""The load client, run beside a test that breaks things."""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

from tests.servers import wait_until
from voxgate.client import AsyncClient
from voxgate.load.arrivals import drive
from voxgate.load.attempts import Scenario, Workload
from voxgate.load.population import Population
from voxgate.load.report import Report

FULL = bool(os.environ.get("FULL_FAULTS"))
"""Set by `make faults`. Without it the load is light, and no timing is judged."""
DEADLINE = 10 if FULL else 60

_LOGINS = Workload(Scenario.LOGIN, rate=4 if FULL else 1.5, seconds=600, chunk_seconds=0.1)
MIXED = (_LOGINS, replace(_LOGINS, rate=_LOGINS.rate / 2, stream=True, speed=1 if FULL else 4, seed=1))
"""Unary and streamed logins side by side."""


def with_client(cluster, act, address=None, key=None, timeout=DEADLINE):
    async def run():
        async with AsyncClient(address or cluster.address, key or cluster.key, timeout=timeout) as client:
            return await act(client)

    return asyncio.run(run())


def run_load(cluster, population, workload):
    samples = []
    with_client(cluster, lambda client: drive(client, population, workload, samples.append, asyncio.Event()))
    return samples


def run_flat_out(cluster, act, numbers, at_once=8, address=None):
    """A closed loop: calls `act(client, number)` for each number, a few at a time."""

    turns = iter(numbers)

    async def run(client):
        async def work():
            for number in turns:
                await act(client, number)

        await asyncio.gather(*(work() for _ in range(at_once)))

    with_client(cluster, run, address)


class Traffic:
    def __init__(self):
        self.samples = []

    def wait_for(self, count, kind=lambda sample: sample.outcome):
        """Until that many more attempts have been scored, or are of another kind."""
        seen = len(self.samples)
        wait_until(lambda: sum(bool(kind(sample)) for sample in self.samples[seen:]) >= count, 120)

    @property
    def report(self):
        return Report.of(self.samples)


@contextmanager
def traffic(cluster, *loads):
    """Takes pairs of a population and a workload. Leaving the block waits for the attempts under way."""
    seen, stop = Traffic(), asyncio.Event()

    async def drive_all(client):
        await asyncio.gather(*(drive(client, *load, seen.samples.append, stop) for load in loads))

    with ThreadPoolExecutor(1) as thread:
        driving = thread.submit(with_client, cluster, drive_all)
        try:
            yield seen
        finally:
            stop.set()
            driving.result()


def logins(cluster, population):
    """Each kind of login has its own users, so that none of them runs out of tries."""
    halves = [Population(population.voices, population.members[start::2]) for start in (0, 1)]
    return traffic(cluster, *zip(halves, MIXED, strict=True))


def assert_decided_rightly(report):
    """The models err by themselves, so this only catches a fault that turns decisions round."""
    assert report.false_accepts <= sum(report.impostor.values()) // 50
    assert report.served >= 0.5 * (report.attempts - sum(report.errors.values())) - 1


def announce(event, result):
    print(f"\n{event}: {result}", end=" ", flush=True)


def summary(report):
    wrong = f"{report.false_rejects} false rejects, {report.false_accepts} false accepts"
    return f"{report.attempts} attempts, {report.served} served rightly, {wrong}, errors {report.errors}"
