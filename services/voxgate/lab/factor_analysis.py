"""Fits the linear models behind i-vector scoring: total variability, whitening with LDA, and PLDA."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import linalg
from scipy.linalg import lapack

from voxgate.runtime.speech import Doubles, Floats
from voxgate.speaker.ivector import Statistics, grams, posterior
from voxgate.speaker.plda import Plda, Projection

Labels = NDArray[np.intp]

_BATCH = 512
# Keeps the updates solvable when a corpus leaves a component or a direction empty.
_RIDGE = 1e-4


@dataclass(frozen=True)
class TotalVariability:
    """The extractor in full precision, for batches of recordings."""

    matrix: Floats
    """(components, dimensions, rank), in the UBM's standard deviations."""

    @classmethod
    def initial(cls, statistics: Statistics, rank: int, rng: np.random.Generator) -> Self:
        """The main directions of the recordings' mean shifts, by a randomised range finder."""
        counts, offsets = statistics
        chosen = rng.permutation(len(counts))[: 8 * _BATCH]
        share = np.sqrt(counts.mean(axis=0) + 1)[:, None]
        shifts = offsets[chosen]
        shifts *= share / (counts[chosen, :, None] + 4)
        shifts = shifts.reshape(len(chosen), -1)
        sketch = shifts @ (shifts.T @ rng.standard_normal((len(chosen), rank), np.float32))
        directions = shifts.T @ np.linalg.qr(sketch)[0] / len(chosen) ** 0.5
        return cls(directions.reshape(*offsets.shape[1:], -1) / share[:, :, None])

    def extract(self, statistics: Statistics) -> Floats:
        """(recordings, rank)"""
        return np.stack([ivector for ivector, _ in self._posteriors(statistics)])

    def improve(self, statistics: Statistics, rescale: bool = True) -> Self:
        """One EM iteration. `rescale` adds the minimum-divergence step, which speeds convergence."""
        components, dimensions, rank = self.matrix.shape
        rows, columns = np.tril_indices(rank)
        weighted, spread = np.zeros((components, len(rows))), np.zeros(len(rows))
        correlations = np.zeros((components * dimensions, rank))
        for start in range(0, len(statistics.counts), _BATCH):
            counts, offsets = (array[start : start + _BATCH] for array in statistics)
            posteriors = self._posteriors(Statistics(counts, offsets))
            ivectors, moments = map(
                np.stack, zip(*((w, _second_moment(w, f)) for w, f in posteriors), strict=True)
            )
            weighted += counts.T @ moments
            correlations += offsets.reshape(len(counts), -1).T @ ivectors
            spread += moments.sum(axis=0)

        def symmetric(packed: Doubles) -> Doubles:
            full = np.empty((rank, rank))
            full[rows, columns] = full[columns, rows] = packed
            return full + _RIDGE * np.eye(rank)

        blocks = zip(weighted, correlations.reshape(self.matrix.shape), strict=True)
        matrix = np.stack([np.linalg.solve(symmetric(packed), block.T).T for packed, block in blocks])
        if rescale:
            matrix = matrix @ np.linalg.cholesky(symmetric(spread / len(statistics.counts)))
        return type(self)(np.ascontiguousarray(matrix, np.float32))

    @cached_property
    def _grams(self) -> Floats:
        return grams(self.matrix)

    def _posteriors(self, statistics: Statistics) -> Iterator[tuple[Floats, Floats]]:
        counts, offsets = statistics
        projections = offsets.reshape(len(counts), -1) @ self.matrix.reshape(-1, self.matrix.shape[2])
        return map(posterior, counts @ self._grams, projections)


def _second_moment(ivector: np.ndarray, factor: np.ndarray) -> np.ndarray:
    root = lapack.strtri(factor, overwrite_c=True)[0]
    stacked = np.vstack([root.T, ivector])
    packed: np.ndarray = lapack.strttp((stacked.T @ stacked).T)[0]
    return packed


def fit_projection(ivectors: np.ndarray, speakers: Labels, reduced: int) -> Projection:
    """Whitens, then keeps the `reduced` directions that best tell speakers apart."""
    mean = ivectors.mean(axis=0, dtype=np.float64)
    centred = ivectors - mean
    identity = np.eye(len(mean))
    variances, axes = np.linalg.eigh(centred.T @ centred / len(centred) + _RIDGE * identity)
    whitening = axes / np.sqrt(variances)
    white = centred @ whitening
    counts, means = speaker_means(white, speakers)
    between = (means.T * counts) @ means / len(white)
    directions = linalg.eigh(between, white.T @ white / len(white) - between + _RIDGE * identity)[1]
    return Projection(mean, whitening @ directions[:, ::-1][:, :reduced])


def fit_plda(
    vectors: Doubles, speakers: Labels, speaker_factors: int, channel_factors: int, iterations: int
) -> Plda:
    """EM over both kinds of factor, from the principal axes between and within speakers."""
    mean = vectors.mean(axis=0)
    centred = vectors - mean
    counts, means = speaker_means(centred, speakers)
    scatter = centred.T @ centred
    within = (scatter - (means.T * counts) @ means) / len(vectors)
    plda = Plda(
        mean,
        _principal(means.T @ means / len(means), speaker_factors),
        _principal(within / 2, channel_factors),
        np.diag(within) / 2 + _RIDGE,
    )
    for _ in range(iterations):
        plda = _improve_plda(plda, counts, means * counts[:, None], scatter)
    return plda


def _improve_plda(plda: Plda, counts: Labels, sums: Doubles, scatter: Doubles) -> Plda:
    """Each speaker's sum and the total scatter are sufficient, so no step visits single vectors."""
    speaker, channel, total = plda.speaker, plda.channel, counts.sum()
    # The speaker factors h, with the channel integrated out.
    to_speaker = np.linalg.solve(plda.within, speaker)
    strengths, axes = np.linalg.eigh(speaker.T @ to_speaker)
    variances = 1 / (1 + counts[:, None] * strengths)
    identities = (sums @ to_speaker @ axes * variances) @ axes.T
    hh = (identities.T * counts) @ identities + (axes * (counts @ variances)) @ axes.T
    xh = sums.T @ identities
    # The channel factors w are linear in what h leaves of a vector x.
    covariance = np.linalg.inv(np.eye(channel.shape[1]) + (channel.T / plda.noise) @ channel)
    to_channel = (channel / plda.noise[:, None]) @ covariance
    xw = (scatter - xh @ speaker.T) @ to_channel
    hw = (xh.T - hh @ speaker.T) @ to_channel
    ww = to_channel.T @ (xw - speaker @ hw) + total * covariance
    correlations = np.hstack([xh, xw])
    loadings = np.linalg.solve(np.block([[hh, hw], [hw.T, ww]]), correlations.T).T
    noise = np.maximum(np.diag(scatter - loadings @ correlations.T) / total, _RIDGE)
    return Plda(plda.mean, loadings[:, : len(hh)], loadings[:, len(hh) :], noise)


def speaker_means(vectors: np.ndarray, speakers: Labels) -> tuple[Labels, Doubles]:
    """How many vectors each speaker has, and their mean. Speakers come in the order of their labels."""
    _, rows, counts = np.unique(speakers, return_inverse=True, return_counts=True)
    sums = np.zeros((len(counts), vectors.shape[1]))
    np.add.at(sums, rows, vectors)
    return counts, sums / counts[:, None]


def _principal(covariance: Doubles, count: int) -> Doubles:
    variances, axes = np.linalg.eigh(covariance)
    scaled: Doubles = (axes * np.sqrt(np.maximum(variances, _RIDGE)))[:, ::-1][:, :count]
    return scaled
