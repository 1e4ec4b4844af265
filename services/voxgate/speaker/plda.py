"""From i-vectors to scores: whitening, LDA, length normalisation and PLDA (Prince and Elder, 2007)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

from voxgate.runtime.speech import Doubles


@dataclass(frozen=True)
class Projection:
    """Whitening and LDA as one matrix, then length normalisation (Garcia-Romero and Espy-Wilson, 2011)."""

    mean: Doubles
    matrix: Doubles
    """(rank, reduced)"""

    def __call__(self, ivectors: np.ndarray) -> Doubles:
        reduced = (ivectors - self.mean) @ self.matrix
        scaled: Doubles = reduced / np.sqrt(np.mean(reduced**2, axis=-1, keepdims=True))
        return scaled


@dataclass(frozen=True)
class Plda:
    """A vector is mean + speaker @ h + channel @ w + noise, where one person's vectors share h."""

    mean: Doubles
    speaker: Doubles
    """(size, speaker factors)"""
    channel: Doubles
    """(size, channel factors)"""
    noise: Doubles
    """(size,): variances."""

    @property
    def within(self) -> Doubles:
        """The covariance of one person's vectors."""
        covariance: Doubles = self.channel @ self.channel.T + np.diag(self.noise)
        return covariance

    @cached_property
    def _axes(self) -> tuple[Doubles, Doubles]:
        """Axes on which one person's vectors are white, and the variance between people on each."""
        between, axes = linalg.eigh(self.speaker @ self.speaker.T, self.within)
        return axes, np.maximum(between, 0)

    def enrol(self, means: Doubles, recordings: int) -> Doubles:
        """(people, size) -> (people, 2 * size + 1): a model of each person.

        `means` holds the mean of each person's `recordings` vectors, which is all that matters of them.
        A model times a `probe` is the log-likelihood ratio of one speaker against two.
        """
        axes, between = self._axes
        trust = recordings * between / (recordings * between + 1)
        expected = (means - self.mean) @ axes * trust
        same, other = 1 + between * (1 - trust), 1 + between
        constants = (np.log(other / same) - expected**2 / same).sum(axis=1, keepdims=True) / 2
        curvature = np.broadcast_to((1 / other - 1 / same) / 2, expected.shape)
        return np.hstack([expected / same, curvature, constants])

    def probe(self, vectors: Doubles) -> Doubles:
        """(probes, size) -> (probes, 2 * size + 1)"""
        heard = (vectors - self.mean) @ self._axes[0]
        return np.hstack([heard, heard**2, np.ones((len(heard), 1))])
