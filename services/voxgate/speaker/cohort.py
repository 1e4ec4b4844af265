"""Cohort-normalised GMM scoring, after Chiu, Fan and Lin, whose equation numbers these are.

It departs from the paper in one way: the service draws the cohort from a fixed background pool
instead of the other users, so that one user's enrolment never moves another's score.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from voxgate.models.gmm import Gmm, expand, marginalise
from voxgate.runtime.compiling import compiled
from voxgate.runtime.speech import Floats

Members = NDArray[np.intp]

# Log-densities at a time, which keeps them in the processor's cache.
_BLOCK = 100_000
# Nine variances of 1e-4 to 1e4 multiply to a normal float32.
_RUN = 9


@dataclass(frozen=True)
class Pool:
    """Mixtures of one size, stacked: their arrays have a leading axis of speakers."""

    gmms: Gmm

    @classmethod
    def of(cls, gmms: Sequence[Gmm]) -> Self:
        arrays = zip(*((gmm.weights, gmm.means, gmm.variances) for gmm in gmms), strict=True)
        return cls(Gmm(*(np.stack(each) for each in arrays)))

    def __len__(self) -> int:
        return len(self.gmms.weights)

    def log_likelihoods(self, frames: Floats, members: Members) -> Floats:
        """(members, time)"""
        expanded = expand(frames)
        result = np.empty((len(members), len(frames)), np.float32)
        components = self.gmms.weights.shape[1]
        step = max(1, _BLOCK // (components * max(len(frames), 1)))
        for start in range(0, len(members), step):
            chosen = self.gmms.coefficients[members[start : start + step]].swapaxes(0, 1)
            joint = chosen.reshape(-1, expanded.shape[1]) @ expanded.T
            result[start : start + step] = marginalise(joint.reshape(*chosen.shape[:2], len(frames)))
        return result

    def distances(self, gmm: Gmm) -> np.ndarray:
        """To each speaker: the Bhattacharyya distances (11) of all pairs of components, weighted."""
        means, variances, volumes = self._by_dimension
        own_volume = gmm.weights @ np.log(gmm.variances).sum(axis=1)
        quadratic, determinants = _separations(gmm.means, gmm.variances, means, variances)
        pairs = gmm.weights @ (quadratic / 8 + np.log(determinants).sum(axis=0) / 2)
        each = (pairs - (own_volume + volumes) / 4).reshape(self.gmms.weights.shape)
        distances: np.ndarray = (each * self.gmms.weights).sum(axis=1)
        return distances

    @cached_property
    def _by_dimension(self) -> tuple[Floats, Floats, Floats]:
        size = self.gmms.means.shape[-1]
        means, variances = (a.reshape(-1, size).T.copy() for a in (self.gmms.means, self.gmms.variances))
        return means, variances, np.log(variances).sum(axis=0)


def normalised(claimed: np.ndarray, cohort: np.ndarray) -> np.ndarray:
    """(8) and (9), from mean log-likelihoods (10). The cohort is along the first axis."""
    peak = cohort.max(axis=0)
    scores: np.ndarray = claimed - peak - np.log(np.exp(cohort - peak).mean(axis=0))
    return scores


@compiled
def _separations(
    means: Floats, variances: Floats, others: Floats, other_variances: Floats
) -> tuple[np.ndarray, np.ndarray]:
    """Multiplies the variances up in runs, which saves nearly all the logarithms."""
    quadratic = np.zeros((len(means), others.shape[1]), np.float32)
    determinants = np.ones((-(-len(others) // _RUN), len(means), others.shape[1]), np.float32)
    for own in range(len(means)):
        for dimension in range(len(others)):
            mean, variance = means[own, dimension], variances[own, dimension]
            sums, products = quadratic[own], determinants[dimension // _RUN, own]
            other_means, spreads = others[dimension], other_variances[dimension]
            for other in range(len(sums)):
                pooled = (variance + spreads[other]) * np.float32(0.5)
                gap = mean - other_means[other]
                sums[other] += gap * gap / pooled
                products[other] *= pooled
    return quadratic, determinants
