"""Runs numerical work off the event loop, on as many threads as the process has cores."""

import asyncio
import math
import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import TypeVar, TypeVarTuple

from voxgate.runtime import metrics

Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")

CGROUP_QUOTA = Path("/sys/fs/cgroup/cpu.max")


def cpu_limit(quota_file: Path = CGROUP_QUOTA) -> int:
    """The cores that this process may use. A container's quota does not show in the core count."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quota, period = quota_file.read_text().split() if quota_file.exists() else ("max", "")
    return cores if quota == "max" else min(cores, math.ceil(int(quota) / int(period)))


class _Pool:
    def __init__(self) -> None:
        self.size, self.jobs = cpu_limit(), 0
        self.threads = ThreadPoolExecutor(self.size, thread_name_prefix="compute")
        metrics.QUEUE_DEPTH.set_function(lambda: max(self.jobs - self.size, 0))


_pool = cache(_Pool)


def jobs_per_thread() -> float:
    return _pool().jobs / _pool().size


async def compute(function: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
    """`function` must keep to one thread and be safe to run beside itself."""
    pool, queued = _pool(), time.monotonic()

    def run() -> Result:
        metrics.QUEUE_SECONDS.observe(time.monotonic() - queued)
        return function(*arguments)

    pool.jobs += 1
    try:
        return await asyncio.get_running_loop().run_in_executor(pool.threads, run)
    finally:
        pool.jobs -= 1
