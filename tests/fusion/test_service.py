import asyncio
import math
from itertools import combinations
from typing import get_args

import pytest

from voxgate.fusion.gender import Strategy
from voxgate.fusion.service import FusionService
from voxgate.fusion.settings import FusionSettings
from voxgate.fusion.voice import RATES, SCORERS, VoiceFusion, system_name, weaker
from voxgate.internal.v1 import fusion_pb2
from voxgate.keyword.checker import Expected, TextChecker
from voxgate.lab.digit_logins import CODE, DigitSpeakers, mu_law
from voxgate.lab.voice_workers import VoiceWorkers
from voxgate.runtime.errors import VoxgateError
from voxgate.runtime.evidence import Evidence
from voxgate.runtime.wire import write_quality


@pytest.fixture(scope="module")
def measured(builtin, dev):
    """Jackson says 471903, measured against himself and against Theo, and against two codes."""
    digits, workers, checker = DigitSpeakers(dev / "digits"), VoiceWorkers(builtin), TextChecker(builtin)
    heard = workers.hear([mu_law(digits.say("jackson", "471903", CODE))])
    voices = {
        name: dict(workers.measure(workers.prepare(heard), workers.enroll(digits.enrollment(name))).whole)
        for name in ("jackson", "theo")
    }
    texts = {
        code: checker.check(heard.speech, Expected("en", (), code)).code for code in ("471903", "285566")
    }
    return {"quality": write_quality(heard.quality)} | voices | texts


@pytest.fixture(scope="module")
def weigh(builtin, measured):
    service = FusionService(builtin, FusionSettings())

    def weigh(voice, rate=0.001, **fields):
        request = fusion_pb2.WeighRequest(
            quality=measured["quality"], voice={"measures": voice}, false_accept_rate=rate, **fields
        )
        return asyncio.run(service.Weigh(request, None))

    return weigh


def passes(evidence):
    return Evidence(evidence.log_likelihood_ratio, evidence.threshold).passes


def test_voice_alone_gives_identity_alone(weigh, measured):
    own, other = weigh(measured["jackson"]), weigh(measured["theo"])
    assert (passes(own.identity), passes(other.identity)) == (True, False)
    assert not own.HasField("knowledge")
    assert not own.HasField("freshness")


@pytest.mark.parametrize("voice", ["jackson", "theo"])
@pytest.mark.parametrize("code", ["471903", "285566"])
def test_freshness_needs_the_right_code_in_the_right_voice(weigh, measured, voice, code):
    texts = {"code": {"measures": measured[code]}}
    response = weigh(measured["jackson"], code_voice={"measures": measured[voice]}, texts=texts)
    assert passes(response.freshness) == ((voice, code) == ("jackson", "471903"))


def test_a_code_with_one_of_its_two_checks_missing_is_never_fresh(weigh, measured):
    voice = measured["jackson"]
    assert not passes(weigh(voice, code_voice={"measures": voice}).freshness)
    with pytest.raises(VoxgateError, match="no voice calibration"):
        weigh(voice, texts={"code": {"measures": measured["471903"]}})


@pytest.mark.parametrize("bad", [math.nan, math.inf])
def test_no_measure_may_be_nan_or_infinite(weigh, measured, bad):
    for name in measured["jackson"].keys() - {"ivector-male", "ivector-female"}:
        assert not passes(weigh(measured["jackson"] | {name: bad}).identity), name


def test_a_missing_measure_is_our_fault_and_not_a_rejection(weigh, measured):
    partial = {name: value for name, value in measured["jackson"].items() if name != "gmm-ubm.residual"}
    with pytest.raises(VoxgateError) as caught:
        weigh(partial)
    assert caught.value.reason == "MODEL_MISMATCH"


def test_a_confident_change_of_gender_rejects(weigh, measured):
    def heard_as(log_odds):
        genders = {"enrolled_gender": {"male_log_odds": 8}, "heard_gender": {"male_log_odds": log_odds}}
        return passes(weigh(measured["jackson"], **genders).identity)

    assert [heard_as(8), heard_as(-1), heard_as(-8)] == [True, True, False]


def test_a_lower_rate_raises_the_threshold(weigh, measured):
    thresholds = [
        weigh(measured["jackson"], rate).identity.threshold for rate in (0.05, 0.003, 0.001, 0.0001)
    ]
    assert thresholds == sorted(set(thresholds))
    for rate in (0, 0.00009, 0.06, math.nan):
        with pytest.raises(VoxgateError, match="false-accept rate must be"):
            weigh(measured["jackson"], rate)


def test_every_set_of_scorers_is_calibrated(builtin):
    calibrations = VoiceFusion.load(builtin.bundle, FusionSettings()).calibrations
    sets = [scorers for size in range(1, 5) for scorers in combinations(SCORERS, size)]
    assert set(calibrations) == {
        system_name(each, strategy) for each in sets for strategy in get_args(Strategy)
    }
    assert all(len(each.thresholds) == len(RATES) for each in calibrations.values())


def test_nan_is_the_weakest_evidence():
    cases = [Evidence(9, 1), Evidence(math.nan, 1)]
    assert not weaker(*cases).passes
    assert not weaker(*reversed(cases)).passes
