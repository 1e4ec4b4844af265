"""The processor time that each service spends on a login. `make sizing` runs this."""

from dataclasses import replace

import psutil
import pytest

from tests.faults.traffic import announce, run_load
from voxgate.load.attempts import Scenario, Workload
from voxgate.load.report import Report


def cpu_seconds(pid):
    """With the process's children, living and dead."""
    process = psutil.Process(pid)
    return sum(sum(each.cpu_times()[:4]) for each in (process, *process.children()))


@pytest.mark.parametrize(
    "workload",
    [
        Workload(Scenario.LOGIN, rate=12, seconds=25),
        Workload(Scenario.LOGIN, rate=4, seconds=40, stream=True),
    ],
    ids=["unary", "streamed"],
)
def test_cpu_per_login(cluster, new_population, workload):
    population = new_population(120)
    pids = {name: replicas[0].process.pid for name, replicas in cluster.services.items()} | {
        "postgresql": int((cluster.postgres.folder / "data/postmaster.pid").read_text().split()[0]),
        "redis": cluster.redis.process.pid,
    }
    run_load(cluster, population, replace(workload, seconds=3, stream=False))
    before = {name: cpu_seconds(pid) for name, pid in pids.items()}
    report = Report.of(run_load(cluster, population, workload))
    assert not report.errors
    announce("streamed" if workload.stream else "unary", report)
    for name, pid in pids.items():
        seconds = max(cpu_seconds(pid) - before[name], 0.01) / report.attempts
        megabytes = psutil.Process(pid).memory_info().rss / 1e6
        announce(
            name, f"{1000 * seconds:.2f} ms a login, {1 / seconds:.0f} logins a core, {megabytes:.0f} MB"
        )
