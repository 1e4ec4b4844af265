import numpy as np
import pytest

from voxgate.fusion.text import TextCalibration
from voxgate.lab.text_curves import fit_suspicion

TARGETS = np.arange(6000) % 2 == 0


def fitted(directions, trials):
    return TextCalibration({"way": fit_suspicion(directions, trials[::2], trials[1::2])}, 0)


def test_it_finds_the_likelihood_ratio_of_two_gaussians():
    scores = np.random.default_rng(0).normal(np.where(TARGETS, 1, -1))
    calibration = fitted({"score": 1}, [{"score": np.array([each])} for each in scores])
    for score in (-1, 0, 0.5, 1):
        assert calibration.ratio({"score": np.array([score])}) == pytest.approx(2 * score, abs=0.25)


def test_it_learns_that_one_bad_word_is_enough():
    rng = np.random.default_rng(0)
    trials = [{"word.fit": rng.normal(3, 1, rng.integers(1, 9)), "mean": rng.normal(size=1)} for _ in TARGETS]
    for trial in trials[1::2]:
        trial["word.fit"][0] -= 6
    calibration = fitted({"word.fit": 1, "mean": 0}, trials)
    ratios = np.array([calibration.ratio(trial) for trial in trials])
    assert np.mean((ratios > 0) == TARGETS) > 0.97


def test_a_curve_never_runs_against_its_direction():
    scores = np.random.default_rng(0).normal(np.where(TARGETS, -1, 1))
    calibration = fitted({"score": 1}, [{"score": np.array([each])} for each in scores])
    assert not any(calibration.suspicions["way"].curves["score"][1])
