"""Finds a second voice in an enrolment, from one vector for each piece of it."""

import numpy as np

from voxgate.runtime.speech import Floats


def likeness_of_halves(vectors: Floats) -> float:
    """Splits the pieces into the two groups that differ most, and says how alike those are.

    `vectors` is (pieces, size), each of length 1. The result is the mean cosine between the groups
    over that within them. Noise and short pieces lower both, so one voice stays near 1.
    """
    count = len(vectors)
    if count < 3:
        return 1.0
    centred = vectors - vectors.mean(axis=0)
    ordered = vectors[np.argsort(np.linalg.svd(centred, full_matrices=False)[0][:, 0])]
    sizes = np.arange(1, count)
    first = np.cumsum(ordered, axis=0)[:-1]
    second = ordered.sum(axis=0) - first
    energies = np.square(first).sum(axis=1), np.square(second).sum(axis=1)
    cut = int(np.argmax(energies[0] / sizes + energies[1] / (count - sizes)))
    a, b = sizes[cut], count - sizes[cut]
    within = (energies[0][cut] + energies[1][cut] - count) / (a * (a - 1) + b * (b - 1))
    return float(first[cut] @ second[cut] / (a * b) / max(within, 1e-3))
