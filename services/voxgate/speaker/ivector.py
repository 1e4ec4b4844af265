"""I-vectors (Dehak et al., 2011): a recording as a point in a low-rank space of UBM mean shifts."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from voxgate.models.arrays import Arrays, restore
from voxgate.models.gmm import Gmm, expand
from voxgate.runtime.compiling import compiled
from voxgate.runtime.speech import Floats


class Statistics(NamedTuple):
    """What a UBM makes of some frames. Both arrays may have a leading axis of recordings."""

    counts: Floats
    """(components,): each component's share of the frames."""
    offsets: Floats
    """(components, dimensions): summed distances from its mean, in its standard deviations."""


def collect(ubm: Gmm, posteriors: Floats, frames: Floats) -> Statistics:
    """From posteriors (components, time) and frames (time, dimensions)."""
    counts = posteriors.sum(axis=1)
    return Statistics(counts, (posteriors @ frames - counts[:, None] * ubm.means) / np.sqrt(ubm.variances))


def statistics_of(ubm: Gmm, frames: Floats) -> Statistics:
    return collect(ubm, ubm.align(expand(frames))[0], frames)


def batch(statistics: list[Statistics]) -> Statistics:
    counts, offsets = zip(*statistics, strict=True)
    return Statistics(np.stack(counts), np.stack(offsets))


def grams(matrix: Floats) -> Floats:
    """(components, packed): what one frame of each component adds to the posterior precision."""
    rank = matrix.shape[2]
    kept = np.ravel_multi_index(np.tril_indices(rank), (rank, rank))
    return np.stack([(block.T @ block).take(kept) for block in matrix])


def posterior(summed_grams: Floats, projection: Floats) -> tuple[Floats, Floats]:
    """The i-vector, and the upper Cholesky factor of its precision."""
    precision = lapack.stpttr(len(projection), summed_grams)[0]
    precision.flat[:: len(projection) + 1] += 1
    factor, ivector, _ = lapack.sposv(precision, projection, overwrite_a=True)
    return ivector, factor


class Extractor:
    """The total-variability model, for one recording at a time. Residual variances are the UBM's.

    Extraction reads the whole model for little arithmetic, so memory sets its speed. The matrix
    therefore stays in the eight bits it is stored in, and its Gram matrices take sixteen.
    """

    def __init__(self, quantised: Arrays) -> None:
        """From a matrix of (components, dimensions, rank), in the UBM's standard deviations."""
        self._steps = quantised["steps"]
        self._levels = np.ascontiguousarray(quantised["levels"].reshape(-1, len(self._steps)).T)
        packed = grams(restore(quantised))
        self._gram_steps = np.abs(packed).max(axis=1) / np.iinfo(np.int16).max + np.float32(1e-20)
        self._gram_levels = np.round(packed / self._gram_steps[:, None]).astype(np.int16)
        # Compiles the loops now, so that the first login does not wait for that.
        silence = np.zeros(quantised["levels"].shape[:2], np.float32)
        self.shifts(self.extract(Statistics(silence[:, 0], silence)))

    def extract(self, statistics: Statistics) -> Floats:
        """(rank,)"""
        summed = _weighted_sum(statistics.counts * self._gram_steps, self._gram_levels)
        return posterior(summed, _dots(self._levels, statistics.offsets.ravel()) * self._steps)[0]

    def shifts(self, ivector: Floats) -> Floats:
        """(components * dimensions,): how far an i-vector moves each of the UBM's means."""
        moved: Floats = _weighted_sum(ivector * self._steps, self._levels)
        return moved


# Both loops take four rows at a time, which makes them nearly twice as fast.


@compiled
def _weighted_sum(weights: Floats, rows: np.ndarray) -> Floats:
    total = np.zeros(rows.shape[1], np.float32)
    spare = len(rows) % 4
    for row in range(spare):
        for column in range(len(total)):
            total[column] += weights[row] * rows[row, column]
    for row in range(spare, len(rows), 4):
        a, b, c, d = weights[row], weights[row + 1], weights[row + 2], weights[row + 3]
        for column in range(len(total)):
            total[column] += (
                a * np.float32(rows[row, column])
                + b * np.float32(rows[row + 1, column])
                + c * np.float32(rows[row + 2, column])
                + d * np.float32(rows[row + 3, column])
            )
    return total


@compiled
def _dots(rows: np.ndarray, vector: Floats) -> Floats:
    dots = np.zeros(len(rows), np.float32)
    spare = len(rows) % 4
    for row in range(spare):
        for column in range(len(vector)):
            dots[row] += rows[row, column] * vector[column]
    for row in range(spare, len(rows), 4):
        a = b = c = d = np.float32(0)
        for column in range(len(vector)):
            a += np.float32(rows[row, column]) * vector[column]
            b += np.float32(rows[row + 1, column]) * vector[column]
            c += np.float32(rows[row + 2, column]) * vector[column]
            d += np.float32(rows[row + 3, column]) * vector[column]
        dots[row], dots[row + 1], dots[row + 2], dots[row + 3] = a, b, c, d
    return dots
