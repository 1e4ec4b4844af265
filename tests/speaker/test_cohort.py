import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import quad
from scipy.stats import norm

from voxgate.models.gmm import Gmm
from voxgate.speaker.cohort import Pool, normalised


def random_gmm(rng, components, size=45):
    variances = 10 ** rng.uniform(-3, 3, (components, size))
    return Gmm.of(rng.dirichlet(np.ones(components)), rng.normal(size=(components, size)), variances)


def test_the_distance_of_two_gaussians_is_bhattacharyyas_integral():
    overlap = quad(lambda x: np.sqrt(norm.pdf(x, 1, 2) * norm.pdf(x, -2, 0.5)), -20, 20)[0]
    distances = Pool.of([Gmm.of([1], [[1]], [[4]])]).distances(Gmm.of([1], [[-2]], [[0.25]]))
    assert distances.item() == pytest.approx(-np.log(overlap), rel=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_the_distance_of_mixtures_weighs_every_pair(seed):
    rng = np.random.default_rng(seed)
    own, others = random_gmm(rng, 3), [random_gmm(rng, 5) for _ in range(7)]

    def direct(other):
        first, second = own.variances[:, None].astype(float), other.variances.astype(float)
        pooled = (first + second) / 2
        pairs = (own.means[:, None] - other.means) ** 2 / pooled / 8 + np.log(
            pooled / np.sqrt(first * second)
        ) / 2
        return own.weights @ pairs.sum(axis=2) @ other.weights

    assert_allclose(Pool.of(others).distances(own), [direct(other) for other in others], rtol=1e-4)


@pytest.mark.parametrize("length", [0, 1, 300, 30_000])
def test_a_pool_scores_like_its_members_alone(length):
    rng = np.random.default_rng(length)
    gmms, frames = [random_gmm(rng, 4, 6) for _ in range(5)], rng.standard_normal((length, 6), np.float32)
    members = np.array([4, 0, 2])
    expected = [gmms[member].log_likelihoods(frames) for member in members]
    assert_allclose(Pool.of(gmms).log_likelihoods(frames, members), expected, rtol=1e-3, atol=1e-3)


def test_the_cohort_is_averaged_as_likelihoods_even_where_they_underflow():
    assert normalised(np.log(8) - 2000, np.log([1, 3]) - 2000) == pytest.approx(np.log(4))
