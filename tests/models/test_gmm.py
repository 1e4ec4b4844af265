import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.mixture import GaussianMixture

from tests.lab import bob_reference
from voxgate.models.gmm import Gmm, expand, fit, grow


def clusters(seed, count=4, size=6, frames=3000):
    rng = np.random.default_rng(seed)
    centres = rng.normal(0, 4, (count, size))
    return (centres[rng.integers(count, size=frames)] + rng.normal(size=(frames, size))).astype(np.float32)


def improved(gmm, frames, iterations):
    for _ in range(iterations):
        gmm = gmm.maximise(gmm.statistics(expand(frames)), 1e-6)
    return gmm


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("seed", range(3))
def test_em_and_likelihoods_match_scikit_learn(seed):
    frames = clusters(seed)
    start = Gmm.of(np.full(5, 0.2), frames[:5], np.full((5, 6), 9))
    reference = GaussianMixture(
        5,
        covariance_type="diag",
        max_iter=8,
        tol=0,
        reg_covar=0,
        weights_init=np.full(5, 0.2),
        means_init=start.means,
        precisions_init=1 / start.variances,
    ).fit(frames.astype(float))
    ours = improved(start, frames, 8)
    assert_allclose(ours.weights, reference.weights_, atol=1e-4)
    assert_allclose(ours.means, reference.means_, atol=1e-3)
    assert_allclose(ours.variances, reference.covariances_, rtol=2e-3)
    assert_allclose(ours.log_likelihoods(frames), reference.score_samples(frames), rtol=1e-3)


def test_em_matches_bob():
    with np.load(bob_reference.RESULTS) as bob:
        start, _, recordings = bob_reference.problem(bob)
        ours = improved(start, np.concatenate(recordings), bob_reference.ITERATIONS)
        for name in ("weights", "means", "variances"):
            assert_allclose(getattr(ours, name), bob[name], atol=1e-4)


def test_growing_passes_every_size_and_fits_better_at_each():
    frames = clusters(3, count=8)
    steps = list(grow(frames, 6, 10))
    assert [len(gmm.weights) for gmm in steps] == [1, 2, 3, 4, 5, 6]
    assert np.all(np.diff([gmm.log_likelihoods(frames).mean() for gmm in steps]) > 0)
    assert [len(gmm.weights) for gmm in grow(frames, 6, 1, doubling=True)] == [1, 2, 4, 6]


def test_the_heaviest_component_is_the_one_split():
    split = Gmm.of([0.2, 0.8], [[0], [10]], [[1], [4]]).split()
    assert_allclose(split.weights, [0.2, 0.4, 0.4])
    assert_allclose(split.means[:, 0], [0, 9.6, 10.4])


@pytest.mark.parametrize(
    "frames", [np.ones((50, 6), np.float32), clusters(4, frames=3), clusters(4, frames=1)]
)
def test_degenerate_frames_give_finite_likelihoods(frames):
    assert np.isfinite(fit(frames, 15, 10).log_likelihoods(clusters(5))).all()
