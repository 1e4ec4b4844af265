"""Runs numerical work off the event loop, on as many threads as the process has cores."""

import asyncio
import math
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import TypeVar, TypeVarTuple

Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")

CGROUP_QUOTA = Path("/sys/fs/cgroup/cpu.max")


def cpu_limit(quota_file: Path = CGROUP_QUOTA) -> int:
    """The cores that this process may use. A container's quota does not show in the core count."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quota, period = quota_file.read_text().split() if quota_file.exists() else ("max", "")
    return cores if quota == "max" else min(cores, math.ceil(int(quota) / int(period)))


@cache
def _threads() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(cpu_limit(), thread_name_prefix="compute")


async def compute(function: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
    """`function` must keep to one thread and be safe to run beside itself."""
    return await asyncio.get_running_loop().run_in_executor(_threads(), function, *arguments)
