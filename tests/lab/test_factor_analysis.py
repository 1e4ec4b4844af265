import numpy as np
from numpy.testing import assert_allclose
from scipy import linalg
from scipy.stats import multivariate_normal
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from tests.lab import bob_reference
from voxgate.lab.factor_analysis import TotalVariability, fit_plda, fit_projection
from voxgate.models.arrays import quantise, restore
from voxgate.speaker.ivector import Extractor, Statistics, batch, statistics_of


def bobs_problem():
    bob = dict(np.load(bob_reference.RESULTS))
    ubm, matrix, recordings = bob_reference.problem(bob)
    return bob, matrix, [statistics_of(ubm, frames) for frames in recordings]


def people(seed, count, takes=6, size=5):
    rng = np.random.default_rng(seed)
    speaker, channel = rng.normal(size=(size, 2)), rng.normal(size=(size, 2))
    labels = np.repeat(np.arange(count), rng.integers(1, takes + 1, count))
    vectors = rng.normal(size=(count, 2))[labels] @ speaker.T + rng.normal(size=(len(labels), 2)) @ channel.T
    return vectors + rng.normal(3, 0.5, vectors.shape), labels, speaker, channel


def test_extraction_and_em_match_bob():
    bob, matrix, statistics = bobs_problem()
    model = TotalVariability(matrix)
    assert_allclose(model.extract(batch(statistics)), bob["first_ivectors"], atol=1e-4)
    for _ in range(bob_reference.ITERATIONS):
        model = model.improve(batch(statistics), rescale=False)
    assert_allclose(model.extract(batch(statistics)), bob["trained_ivectors"], atol=1e-3)


def test_the_served_extractor_matches_the_trained_one_on_the_stored_matrix():
    _, matrix, statistics = bobs_problem()
    stored = quantise(matrix)
    served, expected = Extractor(stored), TotalVariability(restore(stored)).extract(batch(statistics))
    assert_allclose([served.extract(each) for each in statistics], expected, atol=1e-3)
    assert_allclose(served.shifts(expected[0]), (restore(stored) @ expected[0]).ravel(), atol=1e-5)


def test_training_finds_the_subspace_and_whitens_its_ivectors():
    rng = np.random.default_rng(0)
    truth, counts = rng.normal(0, 0.5, (8, 4, 3)), rng.uniform(5, 30, (1500, 8, 1))
    shifts = np.einsum("cdr,nr->ncd", truth, rng.normal(size=(1500, 3)))
    offsets = counts * shifts + np.sqrt(counts) * rng.normal(size=shifts.shape)
    statistics = Statistics(counts[..., 0].astype(np.float32), offsets.astype(np.float32))
    model = TotalVariability.initial(statistics, 3, rng).improve(statistics).improve(statistics)
    assert linalg.subspace_angles(model.matrix.reshape(-1, 3), truth.reshape(-1, 3)).max() < 0.05
    assert_allclose(np.cov(model.extract(statistics).T), np.eye(3), atol=0.05)


def test_lda_finds_the_directions_of_scikit_learn_and_normalises_length():
    vectors, labels, *_ = people(0, 200)
    projection = fit_projection(vectors, labels, 2)
    reference = LinearDiscriminantAnalysis().fit(vectors, labels).scalings_[:, :2]
    assert linalg.subspace_angles(projection.matrix, reference).max() < 1e-3
    assert_allclose(np.linalg.norm(projection(vectors), axis=1), 2**0.5)


def test_plda_em_raises_the_exact_likelihood():
    vectors, labels, *_ = people(1, 30)

    def likelihood(plda):
        total = 0
        for own in (vectors[labels == label] - plda.mean for label in range(30)):
            ones, eye = np.ones((len(own), len(own))), np.eye(len(own))
            covariance = np.kron(ones, plda.speaker @ plda.speaker.T) + np.kron(eye, plda.within)
            total += multivariate_normal(cov=covariance).logpdf(own.ravel())
        return total

    assert np.all(np.diff([likelihood(fit_plda(vectors, labels, 2, 2, count)) for count in range(6)]) > 0)


def test_plda_recovers_speaker_and_channel_factors():
    vectors, labels, speaker, channel = people(2, 5000)
    plda = fit_plda(vectors, labels, 2, 2, 50)
    assert_allclose(plda.speaker @ plda.speaker.T, speaker @ speaker.T, rtol=0.1, atol=0.1)
    assert_allclose(plda.within, channel @ channel.T + np.eye(5) / 4, rtol=0.1, atol=0.1)
