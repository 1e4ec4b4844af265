"""A progress bar that stays out of a command's results."""

from collections.abc import Iterable
from typing import TypeVar

from rich.console import Console
from rich.progress import track

Item = TypeVar("Item")


def with_progress(items: Iterable[Item], description: str) -> Iterable[Item]:
    return track(items, description, console=Console(stderr=True), transient=True)
