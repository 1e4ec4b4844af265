import math
from dataclasses import replace

import numpy as np
import pytest

from voxgate.fusion.text import Suspicion, TextCalibration, TextFusion, columns_of
from voxgate.models.bundle import Bundle
from voxgate.runtime.speech import Problem, Quality

QUALITY = Quality(3.0, 30.0, 0.0, False, None)
GOOD = {"@test/en": 1.0, "mean": 1.0, "0.fit": 1.0, "1.fit": 1.0}


@pytest.fixture
def fusion():
    fusion = TextFusion(Bundle())
    falling = ([-1.0, 1.0], [0.0, -10.0])
    suspicions = {"text": Suspicion(5.0, {"mean": falling}), "word": Suspicion(5.0, {"word.fit": falling})}
    fusion.calibrations["test/en"] = TextCalibration(suspicions, threshold=1.0)
    return fusion


def test_the_odds_of_each_way_add_up(fusion):
    evidence = fusion.code(GOOD | {"1.fit": 0.0}, QUALITY)
    assert evidence.log_likelihood_ratio == pytest.approx(-math.log(math.exp(-5) + (math.exp(-5) + 1) / 2))


def test_no_measure_makes_up_for_a_failed_one(fusion):
    assert fusion.code(GOOD, QUALITY).passes
    assert not fusion.code(GOOD | {"mean": 1e6, "0.fit": 1e6, "1.fit": -1.0}, QUALITY).passes


@pytest.mark.parametrize(
    "measures",
    [
        {},
        GOOD | {"mean": math.nan},
        GOOD | {"0.fit": math.inf},
        GOOD | {"0.pace": 0.0},
        {name: value for name, value in GOOD.items() if name != "mean"},
        {name.replace("test", "unknown"): value for name, value in GOOD.items()},
    ],
)
def test_faulty_measures_fail(fusion, measures):
    assert not fusion.code(measures, QUALITY).passes
    assert not fusion.knowledge([measures], QUALITY).passes


def test_audio_that_cannot_be_judged_fails_unless_it_is_only_short(fusion):
    passing = [problem for problem in Problem if fusion.code(GOOD, replace(QUALITY, problem=problem)).passes]
    assert passing == [Problem.TOO_SHORT]


def test_each_accepted_answer_raises_the_bar(fusion):
    one, three = fusion.knowledge([GOOD], QUALITY), fusion.knowledge([{}, GOOD, GOOD | {"mean": -1}], QUALITY)
    assert three.log_likelihood_ratio == one.log_likelihood_ratio
    assert three.threshold == pytest.approx(one.threshold + math.log(3))
    assert not fusion.knowledge([], QUALITY).passes


def test_the_order_of_a_map_does_not_mix_up_words():
    columns = columns_of({"1.fit": 1, "0.pace": 0, "10.pace": 10, "0.fit": 0, "1.pace": 1, "10.fit": 10})
    np.testing.assert_array_equal(columns["word.fit"], columns["word.pace"])


def test_the_bundle_covers_both_profiles_and_languages():
    forms = ("en", "zh", "en-digits", "zh-digits")
    assert set(TextFusion(Bundle()).calibrations) == {
        f"{e}/{form}" for e in ("hmm", "whisper") for form in forms
    }
