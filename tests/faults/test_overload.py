"""The door against a simulated fleet, and both refusals through real processes."""

import asyncio
import signal
import threading
from collections import deque
from functools import partial

import pytest

from tests.deploy.telemetry import scrape, total
from tests.faults.traffic import run_load, with_client
from tests.servers import wait_until
from voxgate.client import pcm16
from voxgate.load.attempts import Scenario, Workload
from voxgate.load.report import Report
from voxgate.runtime.compute import compute, cpu_limit
from voxgate.runtime.errors import ResourceExhausted
from voxgate.runtime.overload import BURST, Door
from voxgate.runtime.worker import MODEL_HEADER, WorkerService

STEP = 0.01


class Simulation:
    """Logins that take `think` seconds to reply, and workers that serve `capacity` a second in order."""

    def __init__(self, capacity, think=0, answered=1):
        self.now, self.capacity, self._think, self._answered = 0, capacity, think, answered
        self.door, self._replies = Door(0.5, lambda: self.now), deque()
        self._arrivals = self._answers = self._work = 0

    def admits(self, method):
        try:
            self.door.check(method)
        except ResourceExhausted:
            return False
        self.door.enter(method)
        return True

    def run(self, rate, seconds):
        """Returns the logins served a second, the refusals, and the most callers that waited at once."""
        served = refused = longest = 0
        for _ in range(round(seconds / STEP)):
            self.now += STEP
            arrivals, self._arrivals = divmod(self._arrivals + rate * STEP, 1)
            for _ in range(int(arrivals)):
                if self.admits("CreateChallenge"):
                    answers, self._answers = divmod(self._answers + self._answered, 1)
                    self._replies.extend([self.now + self._think] * int(answers))
                else:
                    refused += 1
                while self._replies and self._replies[0] <= self.now:
                    self._replies.popleft()
                    admitted = self.admits("Authenticate")
                    self.door.waiting += admitted
                    refused += not admitted
            longest = max(longest, self.door.waiting)
            done, self._work = divmod(self._work + self.capacity * STEP, 1)
            for _ in range(min(int(done), self.door.waiting)):
                self.door.waiting -= 1
                self.door.served("Authenticate")
                served += 1
        return served / seconds, refused, longest


@pytest.mark.parametrize("capacity", [20, 300])
@pytest.mark.parametrize(("think", "answered"), [(0, 1), (5, 1), (10, 1), (5, 0.7)])
def test_a_flood_leaves_the_workers_busy_and_the_queue_short(capacity, think, answered):
    fleet = Simulation(capacity, think, answered)
    fleet.run(5 * capacity, think + 1)
    served, _, longest = fleet.run(5 * capacity, 120)
    assert served >= 0.8 * capacity
    assert longest <= max(2 * BURST, 1.1 * capacity)


def test_below_capacity_nothing_is_refused_even_straight_after_a_flood():
    fleet = Simulation(100)
    assert fleet.run(95, 30)[1] == 0
    assert fleet.run(500, 10)[1] > 0
    fleet.run(70, 1)
    assert fleet.run(70, 30)[1] == 0


def test_added_workers_are_used():
    fleet = Simulation(50)
    fleet.run(400, 20)
    fleet.capacity = 500
    fleet.run(400, 20)
    assert fleet.run(400, 10)[1] == 0


def test_an_outage_does_not_slow_the_recovery():
    fleet = Simulation(100)
    fleet.run(50, 10)
    fleet.capacity = 0
    fleet.run(50, 60)
    fleet.capacity = 100
    fleet.run(50, 1)
    assert fleet.run(50, 10)[1] == 0


def test_replies_and_administration_outrank_new_work():
    fleet = Simulation(0)
    methods = ["CreateChallenge", "Verify", "EnrollStream", "Authenticate", "RevokeKey"]
    for waiting, admitted in ((BURST - 1, 5), (BURST, 2), (2 * BURST, 1)):
        fleet.door.waiting = waiting
        assert [method for method in methods if fleet.admits(method)] == methods[-admitted:]


def test_the_gateway_sheds_what_waits_and_not_what_is_quiet(cluster, new_population):
    population, gateway = new_population(2 * BURST), cluster.services["gateway"][0]
    burst = Workload(Scenario.VERIFY, rate=1000, seconds=len(population.members) / 1000)

    async def open_quiet_streams(client):
        async def nothing():
            listening.release()
            await asyncio.Event().wait()
            yield b""

        listening, streams = asyncio.Semaphore(0), []
        for member in population.members:
            call = client.verify_stream(member.user_id, nothing(), format=pcm16(8000))
            streams.append(asyncio.create_task(call))
            await asyncio.wait_for(listening.acquire(), 60)
        assert total(scrape(gateway), "voxgate_open_calls") >= len(streams)
        assert total(scrape(gateway), "voxgate_waiting_calls") == 0
        await client.challenge(member.user_id)
        for stream in streams:
            stream.cancel()

    with_client(cluster, open_quiet_streams)
    cluster.signal("feature", signal.SIGSTOP)
    try:
        report = Report.of(run_load(cluster, population, burst))
    finally:
        cluster.signal("feature", signal.SIGCONT)
    assert report.errors["OVERLOADED"] and not report.served
    wait_until(lambda: total(scrape(gateway), "voxgate_waiting_calls") == 0)


def test_a_worker_with_a_full_queue_refuses_calls_until_it_has_room():
    worker, release = WorkerService("v1", [], [], max_queue=2), threading.Event()

    async def fill_and_empty():
        admit = partial(worker.admit, "/voxgate.internal.v1.SpeakerService/Score", {MODEL_HEADER: "v1"}, None)
        jobs = asyncio.gather(*(compute(release.wait, 60) for _ in range(2 * cpu_limit())))
        await asyncio.sleep(0)
        with pytest.raises(ResourceExhausted):
            await admit()
        release.set()
        await jobs
        await admit()

    asyncio.run(fill_and_empty())


def test_threads_follow_the_cpu_limit(tmp_path):
    cores = cpu_limit(tmp_path / "absent")
    for quota, threads in (("max", cores), ("25000", 1), ("150000", min(cores, 2)), ("99900000", cores)):
        (tmp_path / "cpu.max").write_text(f"{quota} 100000\n")
        assert cpu_limit(tmp_path / "cpu.max") == threads
