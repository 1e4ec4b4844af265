"""Calibration on simulated scores, whose true likelihood ratio is known."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from voxgate.fusion.voice import Conditions, Hearing
from voxgate.lab.calibrate_voice import Design
from voxgate.lab.evaluate_speaker import Decided, Folds
from voxgate.lab.voice_trials import VoiceTrial
from voxgate.lab.voice_workers import Measured
from voxgate.models.bundle import Bundle
from voxgate.runtime.speech import Quality

SYSTEM = frozenset({"embedding"})
# The mean of the owner's scores, by whether the reply came by telephone. Impostors' are standard normal.
SEPARATION = {False: 4.0, True: 2.5}
ENROLLED = {"enrolled-seconds": 20, "enrolled-narrowband": 0, "enrolled-recurrence": 1.1, "enrolled-snr": 40}


def trial(claimed, spoke, score, narrowband):
    measures = {"embedding": score, "seconds": 3} | ENROLLED
    measured = Measured(measures, None, Hearing(Quality(3, 40, 0, narrowband, None), 0, 0))
    return VoiceTrial(claimed, spoke, claimed == spoke, "", False, False, Path(), str(narrowband), measured)


def simulate(seed, people=40):
    rng = np.random.default_rng(seed)
    return [
        trial(f"p{a}", f"p{b}", rng.normal() + (a == b) * separation, narrowband)
        for a in range(people)
        for b in range(people)
        for narrowband, separation in SEPARATION.items()
        for _ in range(60 if a == b else 6)
    ]


@pytest.fixture(scope="module")
def trials():
    return simulate(0)


@pytest.fixture(scope="module")
def fitted(trials):
    return Design(trials, "gated", 4).fit(SYSTEM)


def ratio(calibration, each):
    whole = each.measured.whole
    return calibration.ratio(whole, Conditions.of(whole, each.measured.hearing.quality))


@pytest.mark.parametrize("narrowband", SEPARATION)
def test_the_ratio_is_near_the_true_one_in_each_condition(fitted, narrowband):
    separation = SEPARATION[narrowband]
    for score in separation / 2 + np.array([-0.5, 0, 0.5]):
        true = separation * (score - separation / 2)
        assert ratio(fitted, trial("a", "b", score, narrowband)) == pytest.approx(true, abs=0.6)


@pytest.mark.parametrize("rate", [0.002, 0.01, 0.05])
def test_the_rate_holds_on_new_trials(fitted, rate):
    accepted = [ratio(fitted, each) >= fitted.threshold(rate) for each in simulate(1) if not each.target]
    assert rate / 3 < np.mean(accepted) < 1.3 * rate


def test_the_people_of_a_trial_never_reach_its_calibration(trials):
    tampered = [
        trial(each.claimed, each.spoke, 9.0, False) if "p3" in (each.claimed, each.spoke) else each
        for each in trials
    ]
    tested = [trial("p3", "p3", 2, False), trial("p3", "p8", 2, False), trial("p8", "p3", 2, False)]
    tested += [trial(f"p{n}", f"p{n}", 2, False) for n in range(10, 20)]
    honest, changed = (
        Decided.by(Folds(each, trials, 4, Bundle()).fusion_for(SYSTEM), SYSTEM, tested, 0.001).evidence
        for each in (trials, tampered)
    )
    assert honest[:3] == changed[:3]
    assert honest[3:] != changed[3:]


def test_inconclusive_replies_count_as_rejections(trials):
    tested = [trial("p1", "p1", 9, False), replace(trial("p1", "p1", 9, False), measured=None)]
    tested.append(trial("p1", "p2", 0, False))
    figures = Decided.by(
        Folds(trials, tested, 3, Bundle()).fusion_for(SYSTEM), SYSTEM, tested, 0.001
    ).figures()
    assert (figures["inconclusive"], figures["false rejects as decided"].value) == (1, 0.5)
    assert figures["false accepts as decided"].value == 0
