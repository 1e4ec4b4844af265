"""Nested groups of arrays under flat names, and eight-bit storage for the large ones."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voxgate.runtime.speech import Floats

Arrays = dict[str, NDArray[Any]]

# Rounding then adds a thousandth of the variance, and the levels compress to five bits each.
_STEPS_PER_DEVIATION = 8


def nest(groups: Mapping[Any, Mapping[str, NDArray[Any]]]) -> Arrays:
    return {f"{group}/{name}": array for group, arrays in groups.items() for name, array in arrays.items()}


def group(arrays: Arrays, name: str) -> Arrays:
    """Undoes `nest` for one group. An absent group is empty."""
    prefix = f"{name}/"
    return {key.removeprefix(prefix): array for key, array in arrays.items() if key.startswith(prefix)}


def quantise(values: np.ndarray) -> Arrays:
    """A matrix, or a stack of them, in eight bits with a step for each column."""
    rows = values.reshape(-1, values.shape[-1])
    deviations = np.sqrt(np.mean(np.square(rows), axis=0))
    steps = np.maximum(deviations / _STEPS_PER_DEVIATION, np.abs(rows).max(axis=0) / 127) + 1e-20
    return {"levels": np.round(values / steps).astype(np.int8), "steps": steps.astype(np.float32)}


def restore(arrays: Arrays) -> Floats:
    values: Floats = arrays["levels"] * arrays["steps"]
    return values
