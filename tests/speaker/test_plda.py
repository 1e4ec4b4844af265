import numpy as np
import pytest
from scipy.stats import multivariate_normal

from voxgate.speaker.plda import Plda


@pytest.mark.parametrize(("recordings", "speaker_factors"), [(1, 6), (2, 3), (7, 4)])
def test_the_ratio_is_that_of_the_joint_gaussians(recordings, speaker_factors):
    rng = np.random.default_rng(recordings)
    plda = Plda(
        rng.normal(size=6),
        rng.normal(size=(6, speaker_factors)),
        rng.normal(size=(6, 2)),
        rng.uniform(0.2, 1, 6),
    )
    enrolled, probe = rng.normal(size=(recordings, 6)), rng.normal(size=(1, 6))

    def as_one_person(vectors):
        count = len(vectors)
        shared = np.kron(np.ones((count, count)), plda.speaker @ plda.speaker.T)
        own = np.kron(np.eye(count), plda.channel @ plda.channel.T + np.diag(plda.noise))
        return multivariate_normal(np.tile(plda.mean, count), shared + own).logpdf(vectors.ravel())

    direct = as_one_person(np.vstack([enrolled, probe])) - as_one_person(enrolled) - as_one_person(probe)
    ours = plda.enrol(enrolled.mean(axis=0, keepdims=True), recordings) @ plda.probe(probe).T
    assert ours.item() == pytest.approx(direct, abs=1e-9)
