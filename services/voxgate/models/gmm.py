"""Gaussian mixtures with diagonal covariances. Equation numbers are those of Chiu, Fan and Lin.

A log-density is linear in [x, x², 1], so scoring and EM's statistics are one matrix product each.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from voxgate.models.arrays import Arrays
from voxgate.runtime.speech import Doubles, Floats

# Frames at a time, which keeps the posteriors in the processor's cache.
_BLOCK = 2048
# Smaller shares change no sum, and would underflow into denormals, which are slow.
_NEGLIGIBLE = np.float32(-50)
_VARIANCE_FLOOR = 0.01
_SPLIT_DEVIATIONS = 0.2
_STARVED = 1e-3


def expand(frames: Floats) -> Floats:
    """(time, dimensions) -> (time, 2 * dimensions + 1): each frame, its square and a one."""
    size = frames.shape[1]
    expanded = np.ones((len(frames), 2 * size + 1), np.float32)
    expanded[:, :size] = frames
    np.square(frames, out=expanded[:, size:-1])
    return expanded


def marginalise(joint: Floats) -> Floats:
    """(components, ...) -> (...): the log of the summed exponentials. Leaves the posteriors in `joint`."""
    peak = joint.max(axis=0)
    joint -= peak
    np.exp(np.maximum(joint, _NEGLIGIBLE, out=joint), out=joint)
    total = joint.sum(axis=0)
    joint *= 1 / total
    marginal: Floats = peak + np.log(total)
    return marginal


@dataclass(frozen=True)
class Gmm:
    """One mixture. With leading axes it is a stack of mixtures, which has only `coefficients`."""

    weights: Floats
    """(components,)"""
    means: Floats
    """(components, dimensions)"""
    variances: Floats
    """(components, dimensions)"""

    @classmethod
    def of(cls, weights: np.ndarray, means: np.ndarray, variances: np.ndarray) -> Self:
        """From arrays of any precision."""
        return cls(*(np.asarray(array, np.float32) for array in (weights, means, variances)))

    @property
    def arrays(self) -> Arrays:
        """By the names that `of` takes."""
        return {"weights": self.weights, "means": self.means, "variances": self.variances}

    @cached_property
    def coefficients(self) -> Floats:
        """(components, 2 * dimensions + 1): times an expanded frame, the log of each term of (1)."""
        precisions = 1 / self.variances.astype(np.float64)
        spread = np.log(2 * np.pi / precisions) + self.means**2 * precisions
        constants = np.log(self.weights) - spread.sum(axis=-1) / 2
        parts = [self.means * precisions, -precisions / 2, constants[..., None]]
        return np.concatenate(parts, axis=-1, dtype=np.float32)

    def align(self, expanded: Floats) -> tuple[Floats, Floats]:
        """The posteriors (4) as (components, time), and each frame's log-likelihood."""
        joint = self.coefficients @ expanded.T
        return joint, marginalise(joint)

    def log_likelihoods(self, frames: Floats) -> Floats:
        """(time, dimensions) -> (time,)"""
        return self.align(expand(frames))[1]

    def statistics(self, expanded: Floats) -> Doubles:
        """(components, 2 * dimensions + 1): posterior-weighted sums of expanded frames. They add up."""
        sums = np.zeros(self.coefficients.shape)
        for start in range(0, len(expanded), _BLOCK):
            block = expanded[start : start + _BLOCK]
            sums += self.align(block)[0] @ block
        return sums

    def maximise(self, statistics: Doubles, variance_floor: Floats | float) -> Self:
        """EM's update, (5) to (7). A component that got no frames stays where it is."""
        counts = np.maximum(statistics[:, -1:], _STARVED)
        size = self.means.shape[1]
        means = statistics[:, :size] / counts
        variances = np.maximum(statistics[:, size:-1] / counts - means**2, variance_floor)
        fed = counts > _STARVED
        return self.of(
            counts[:, 0] / counts.sum(),
            np.where(fed, means, self.means),
            np.where(fed, variances, self.variances),
        )

    def split(self, count: int = 1) -> Self:
        """Replaces each of the `count` heaviest components with two, a little apart."""
        heaviest = np.argsort(-self.weights, kind="stable")[:count]
        step = _SPLIT_DEVIATIONS * np.sqrt(self.variances[heaviest])
        weights, means = self.weights.copy(), self.means.copy()
        weights[heaviest] /= 2
        means[heaviest] -= step
        return self.of(
            np.concatenate([weights, weights[heaviest]]),
            np.concatenate([means, self.means[heaviest] + step]),
            np.concatenate([self.variances, self.variances[heaviest]]),
        )


def grow(frames: Floats, components: int, iterations: int, doubling: bool = False) -> Iterator[Gmm]:
    """Every size on the way from one Gaussian: split the heaviest, run EM, repeat.

    `doubling` splits every component at each step, which suits large mixtures.
    """
    expanded = expand(frames)
    variances = np.maximum(frames.var(axis=0, dtype=np.float64), 1e-4)
    floor = (_VARIANCE_FLOOR * variances).astype(np.float32)
    gmm = Gmm.of(np.ones(1), frames.mean(axis=0, dtype=np.float64)[None], variances[None])
    yield gmm
    while (size := len(gmm.weights)) < components:
        gmm = gmm.split(min(size, components - size) if doubling else 1)
        for _ in range(iterations):
            gmm = gmm.maximise(gmm.statistics(expanded), floor)
        yield gmm


def fit(frames: Floats, components: int, iterations: int, doubling: bool = False) -> Gmm:
    """The last mixture of `grow`. It draws no random numbers."""
    return deque(grow(frames, components, iterations, doubling), maxlen=1)[0]
