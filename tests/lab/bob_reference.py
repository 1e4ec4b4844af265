"""A small problem, and what bob.learn.em 3.3.1 makes of it.

Bob pins NumPy 1, so it is not among the test dependencies and its results are kept in a file.
With Bob installed as docs/training.md says, `python -m tests.lab.bob_reference` writes that again.
"""

from pathlib import Path

import numpy as np

from voxgate.models.gmm import Gmm

RESULTS = Path(__file__).with_suffix(".npz")
ITERATIONS = 3


def problem(stored):
    ubm = Gmm.of(stored["start_weights"], stored["start_means"], stored["start_variances"])
    return ubm, stored["start_matrix"], stored["recordings"]


if __name__ == "__main__":
    from benchmarks.training import bob_ivectors, bob_ubm

    rng = np.random.default_rng(0)
    means = rng.normal(0, 2, (6, 5))
    recordings = (
        means[rng.integers(6, size=(20, 40))] + rng.normal(size=(20, 40, 5)) + rng.normal(size=(20, 1, 5))
    )
    inputs = {
        "start_weights": rng.dirichlet(np.full(6, 20)),
        "start_means": means,
        "start_variances": rng.uniform(1, 3, (6, 5)),
        "start_matrix": rng.normal(0, 0.3, (6, 5, 5)).astype(np.float32),
        "recordings": recordings.astype(np.float32),
    }
    start, matrix, recordings = problem(inputs)
    np.savez_compressed(
        RESULTS,
        **inputs,
        **vars(bob_ubm(start, np.concatenate(recordings), ITERATIONS)),
        first_ivectors=bob_ivectors(start, matrix, recordings, 0),
        trained_ivectors=bob_ivectors(start, matrix, recordings, ITERATIONS),
    )
