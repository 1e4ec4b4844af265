"""Five times more logins than the cluster can serve."""

import time
from dataclasses import replace

import numpy as np

from tests.faults.traffic import announce, run_flat_out, run_load
from voxgate.load.attempts import Attempt, Scenario, Workload
from voxgate.load.report import Report

LOGINS = Workload(Scenario.LOGIN, rate=1, seconds=20)


def capacity_of(cluster, population, logins):
    samples, start = [], time.monotonic()

    async def log_in(client, number):
        samples.append(await Attempt(client, population, LOGINS, number).make(start, time.monotonic()))

    run_flat_out(cluster, log_in, range(logins), at_once=12)
    report = Report.of(samples)
    assert not report.errors
    return report


def test_most_of_the_capacity_is_still_served(cluster, new_population):
    population = new_population(300)
    capacity_of(cluster, population, 60)
    capacity = capacity_of(cluster, population, 300)
    flood = replace(LOGINS, rate=5 * capacity.attempts / capacity.seconds)
    announce("capacity", f"{capacity.served_per_second} served rightly a second; offering {flood.rate:.0f}")
    # In the last, each person takes 3 s to reply, so the cost of a challenge comes well after it is let in.
    shares = []
    for workload in (replace(flood, seed=1), replace(flood, seed=2), replace(flood, seed=3, think_seconds=3)):
        # New users each time, or the impostors' failures add up and leave some with one try at once.
        samples = run_load(cluster, new_population(300), workload)
        report = Report.of(samples)
        shares.append(report.served / (report.seconds - workload.think_seconds) / capacity.served_per_second)
        refusal = np.median([sample.latency for sample in samples if sample.error])
        figures = f"{shares[-1]:.0%} served, {report.latency_ms}, {report.errors} in {1000 * refusal:.0f} ms"
        announce(f"5 times capacity, replies after {workload.think_seconds} s", figures)
        assert report.errors.keys() == {"OVERLOADED"}
        assert refusal < 0.1
    assert min(shares) >= 0.8
    assert not Report.of(
        run_load(cluster, population, replace(flood, rate=flood.rate / 15, seconds=5))
    ).errors
