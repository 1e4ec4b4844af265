import math
import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.speaker.classic_voices import enrolment, recordings, reply, speakers, systems
from voxgate.lab.metrics import Trials
from voxgate.models.arrays import group
from voxgate.models.bundle import BUILTIN, Bundle
from voxgate.models.gmm import expand
from voxgate.runtime.speech import Span, Speech
from voxgate.speaker import gmm_ubm
from voxgate.speaker.classic import ClassicSystems
from voxgate.speaker.settings import SpeakerSettings

FEMALE, MALE = -8.0, 8.0


@pytest.fixture(scope="module")
def women(dev):
    return speakers(dev, "f", 6)


@pytest.fixture(scope="module")
def voiceprints(dev, women):
    return systems().build(*enrolment(dev, women[0]))[0]


@pytest.fixture(scope="module")
def own_reply(dev, women):
    return reply(recordings(dev, women[0], "probe")[0])


def score(voiceprints, heard, span=None, **settings):
    chosen = systems(**settings)
    return chosen.score(chosen.prepare(*heard), chosen.load_claim(voiceprints, FEMALE), span)


@pytest.mark.parametrize("enrolled_by_phone", [False, True])
@pytest.mark.parametrize("replied_by_phone", [False, True])
def test_every_measure_tells_people_apart_on_every_pair_of_channels(
    dev, women, enrolled_by_phone, replied_by_phone
):
    prints = {name: systems().build(*enrolment(dev, name, enrolled_by_phone))[0] for name in women}
    claims = {name: systems().load_claim(own, FEMALE) for name, own in prints.items()}
    assert {claim.narrowband for claim in claims.values()} == {enrolled_by_phone}
    rows, targets = [], []
    for spoke in women:
        for samples in recordings(dev, spoke, "probe"):
            probe = systems().prepare(*reply(samples, replied_by_phone))
            rows += [systems().score(probe, claim) for claim in claims.values()]
            targets += [name == spoke for name in claims]
    assert list(rows[0]) == systems().measures
    for measure in set(rows[0]) - {"ivector-male"}:
        assert Trials.of([row[measure] for row in rows], targets).eer() < 0.25, measure


def test_gain_does_not_move_the_scores(dev, women, voiceprints, own_reply):
    quiet = reply(recordings(dev, women[0], "probe")[0] / 10)
    assert score(voiceprints, quiet) == pytest.approx(score(voiceprints, own_reply), rel=0.03, abs=0.005)


def test_a_span_is_judged_on_its_own_voice(dev, women, voiceprints, own_reply):
    (own, quality), (other, _) = own_reply, reply(recordings(dev, women[1], "probe")[0])
    spliced = Speech.join([own, other]), quality
    first, second = (
        score(voiceprints, spliced, Span(*edges)) for edges in [(0, len(own)), (len(own), 10**6)]
    )
    for measure in ("gmm-cohort", "gmm-ubm", "gmm-ubm.residual", "ivector"):
        assert first[measure] > second[measure], measure


@pytest.mark.parametrize("span", [Span(0, 0), Span(50, 50), Span(60, 40), Span(9000, 9100)])
def test_a_span_without_speech_is_nan(voiceprints, own_reply, span):
    measures = score(voiceprints, own_reply, span)
    assert list(measures) == systems().measures
    assert all(map(math.isnan, measures.values()))


def test_silence_is_nan(voiceprints):
    assert all(map(math.isnan, score(voiceprints, reply(np.zeros(16_000, np.float32))).values()))


def test_a_probe_keeps_nothing_of_the_last_claim(dev, women, voiceprints, own_reply):
    probe = systems().prepare(*own_reply)
    systems().score(probe, systems().load_claim(systems().build(*enrolment(dev, women[1]))[0], FEMALE))
    assert systems().score(probe, systems().load_claim(voiceprints, FEMALE)) == score(voiceprints, own_reply)


def test_adaptation_is_reynolds_formula(dev, women):
    speech, _, quality = enrolment(dev, women[0])
    aligned = systems().prepare(speech, quality).aligned("wide")
    ubm, whole = aligned.background.ubm, aligned.whole()
    posteriors = ubm.align(expand(aligned.frames))[0]
    expected = (posteriors @ aligned.frames + 16 * ubm.means) / (posteriors.sum(axis=1, keepdims=True) + 16)
    adapted = gmm_ubm.load(ubm, gmm_ubm.enrol(whole.statistics, whole.residual(), 16)).gmm
    assert_allclose((adapted.means - expected) / np.sqrt(ubm.variances), 0, atol=0.05)


def test_cohorts_follow_the_setting_and_the_gender_heard(voiceprints):
    male = Bundle().arrays("gmm-pool")["male"]

    def cohort(log_odds, **settings):
        return systems(**settings).load_claim(voiceprints, log_odds).cohort.members.tolist()

    assert len(set(cohort(FEMALE))) == 50
    assert not male[cohort(FEMALE)].any()
    assert male[cohort(MALE)].all()
    assert cohort(0.5) == cohort(MALE, cohort_selection="nearest")
    assert 0 < male[cohort(0.5)].mean() < 1
    assert cohort(MALE, cohort_selection="random") == cohort(FEMALE, cohort_selection="random") != cohort(0.5)


def test_a_scorer_alone_gives_the_same_measures(voiceprints, own_reply):
    together = score(voiceprints, own_reply)
    for scorer, data in voiceprints.items():
        alone = score({scorer: data}, own_reply, classic_scorers=scorer)
        assert alone == {name: value for name, value in together.items() if name.startswith(scorer)}


def test_a_model_hash_changes_with_just_what_its_voiceprint_depends_on(tmp_path):
    def changed(other):
        return {
            name
            for name, model in systems().voiceprint_models.items()
            if other.voiceprint_models[name] != model
        }

    assert changed(systems(cohort_components=8)) == {"gmm-cohort"}
    assert changed(systems(map_relevance=16)) == {"gmm-ubm"}
    assert changed(systems(cohort_selection="random")) == set()
    bundle = Bundle(shutil.copytree(BUILTIN, tmp_path / "bundle"))
    arrays = bundle.arrays("ubm")
    group(arrays, "narrow")["means"][0, 0] += 1
    bundle.write_arrays("ubm", arrays)
    assert changed(ClassicSystems(bundle, SpeakerSettings())) == {"gmm-ubm", "ivector"}


def test_voiceprints_are_small(voiceprints):
    assert sum(map(len, voiceprints.values())) < 80_000


@pytest.mark.parametrize("settings", [{"classic_scorers": "gmm"}, {"redis_url": "localhost:6379"}])
def test_bad_settings_are_refused(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        SpeakerSettings(**settings)
