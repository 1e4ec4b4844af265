"""Long jobs: on every core, and with a progress bar that stays out of a command's results."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar, TypeVarTuple

from rich.console import Console
from rich.progress import track

from voxgate.runtime.compute import cpu_limit

Item = TypeVar("Item")
Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")


def with_progress(items: Iterable[Item], description: str) -> Iterable[Item]:
    return track(items, description, console=Console(stderr=True), transient=True)


def in_parallel(work: Callable[[*Arguments], Result], jobs: Iterable[tuple[*Arguments]]) -> Iterator[Result]:
    """Like `starmap`. Jobs are drawn in order and only a few ahead, so they may be random and large."""
    cores, started = cpu_limit(), deque[Future[Result]]()
    with ThreadPoolExecutor(cores) as threads:
        for job in jobs:
            started.append(threads.submit(work, *job))
            if len(started) > 2 * cores:
                yield started.popleft().result()
        for future in started:
            yield future.result()
