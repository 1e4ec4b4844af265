"""I-vectors (Dehak et al., 2011): a recording as a point in a low-rank space of UBM mean shifts."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from voxgate.models.gmm import Gmm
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


@dataclass(frozen=True)
class Extractor:
    """The total-variability model. Residual variances stay those of the UBM."""

    matrix: Floats
    """(components, dimensions, rank), in the UBM's standard deviations."""

    @property
    def rank(self) -> int:
        return int(self.matrix.shape[2])

    @cached_property
    def triangle(self) -> tuple[np.ndarray, np.ndarray]:
        """The half of a symmetric matrix that is kept, in LAPACK's packed order."""
        rows, columns = np.tril_indices(self.rank)
        return rows, columns

    @cached_property
    def _grams(self) -> Floats:
        """(components, packed): what one frame of each component adds to the posterior precision."""
        kept = np.ravel_multi_index(self.triangle, (self.rank, self.rank))
        return np.stack([(block.T @ block).take(kept) for block in self.matrix])

    def posteriors(self, statistics: Statistics) -> tuple[Floats, list[Floats]]:
        """For a batch: the i-vectors (recordings, rank), and the Cholesky factor of each precision."""
        counts, offsets = statistics
        projections = offsets.reshape(len(counts), -1) @ self.matrix.reshape(-1, self.rank)
        ivectors, factors = np.empty_like(projections), []
        for row, packed in enumerate(counts @ self._grams):
            precision = lapack.stpttr(self.rank, packed)[0]
            precision.flat[:: self.rank + 1] += 1
            factor, ivectors[row], _ = lapack.sposv(precision, projections[row], overwrite_a=True)
            factors.append(factor)
        return ivectors, factors

    def extract(self, statistics: Statistics) -> Floats:
        """(recordings, rank) for a batch of statistics."""
        return self.posteriors(statistics)[0]


def batch(statistics: list[Statistics]) -> Statistics:
    counts, offsets = zip(*statistics, strict=True)
    return Statistics(np.stack(counts), np.stack(offsets))
