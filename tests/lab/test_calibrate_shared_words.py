"""People who enrol on digits, and other people who say digits or bring the same noise, without CAM++."""

import shutil
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
import soxr

from voxgate.fusion.settings import FusionSettings
from voxgate.fusion.voice import DEFAULT_RATE, PART, VoiceFusion
from voxgate.lab import augment
from voxgate.lab.calibrate_shared_words import held_out_fusion, write_discounts
from voxgate.lab.calibrate_voice import discounts_of
from voxgate.lab.corpus import read_utterances
from voxgate.lab.digit_voices import measure_digit_voices
from voxgate.lab.evaluate_speaker import Decided, system_named
from voxgate.lab.voice_workers import VoiceWorkers
from voxgate.models.bundle import BUILTIN, Bundle
from voxgate.runtime.errors import SetupError
from voxgate.runtime.speech import SAMPLE_RATE

pytestmark = pytest.mark.xdist_group("shared words")

SYSTEM = system_named("builtin")


@pytest.fixture(scope="module")
def trials(builtin, dev):
    return measure_digit_voices(VoiceWorkers(builtin), dev / "digits")


def shares_passing(fusion_for, trials):
    """Of owners, and of other voices."""
    passes = np.array([each.passes for each in Decided.by(fusion_for, SYSTEM, trials, DEFAULT_RATE).evidence])
    targets = np.array([trial.target for trial in trials])
    return passes[targets].mean(), passes[~targets].mean()


def test_the_shipped_calibration_keeps_other_voices_out(trials):
    fusion = VoiceFusion.load(Bundle(), FusionSettings())
    owners, others = shares_passing(lambda trial: fusion, trials)
    assert others <= DEFAULT_RATE
    assert owners > 0.85


def test_so_does_one_that_met_neither_speaker(trials):
    without = held_out_fusion(Bundle(), trials, SYSTEM)
    owners, others = shares_passing(lambda trial: without(frozenset((trial.claimed, trial.spoke))), trials)
    assert others <= DEFAULT_RATE
    assert owners > 0.85


def test_held_out_people_never_reach_the_discount(trials):
    # Theo's own replies, passed off as an impostor's.
    tampered = [replace(each, target=False) if each.spoke == "theo" else each for each in trials]

    def discount(given, *people):
        (calibration,) = held_out_fusion(Bundle(), given, SYSTEM)(frozenset(people)).calibrations.values()
        return calibration.discount

    assert discount(tampered, "theo") == discount(trials, "theo")
    assert discount(tampered, "lucas") > discount(trials, "lucas")
    with pytest.raises(SetupError, match="takes 4 speakers"):
        discount(trials, "theo", "lucas", "george")


def test_digits_refit_the_discounts_alone_and_none_with_the_embedding(trials, tmp_path):
    shutil.copy(BUILTIN / f"{PART}.json", tmp_path)
    bundle, shipped = Bundle(tmp_path), Bundle().document(PART)

    def undiscounted(document):
        systems = {name: system | {"discount": 0} for name, system in document["systems"].items()}
        return document | {"systems": systems}

    bundle.write_document(PART, undiscounted(shipped))
    write_discounts(bundle, trials)
    discounts = discounts_of(bundle)
    assert undiscounted(bundle.document(PART)) == undiscounted(shipped)
    assert discounts == pytest.approx(discounts_of(Bundle()), abs=0.3)
    assert not any(discount for name, discount in discounts.items() if "embedding" in name)


def test_noise_on_both_sides_does_not_pass_for_one_voice(builtin, dev):
    workers, rng = VoiceWorkers(builtin), np.random.default_rng(0)
    fusion, utterances = VoiceFusion.load(Bundle(), FusionSettings()), read_utterances(dev / "read")
    genders = {each.speaker: each.gender for each in utterances}

    def noisy(speaker, role):
        own = [each.audio() for each in utterances if (each.speaker, each.role) == (speaker, role)]
        joined = np.concatenate([soxr.resample(*audio, SAMPLE_RATE) for audio in own[:5]])
        return [(augment.add_noise(joined, rng, (8, 14)), SAMPLE_RATE)]

    enrolled = {name: workers.enroll(noisy(name, "enroll")) for name in genders}
    replies = {name: workers.prepare(workers.hear(noisy(name, "probe"))) for name in genders}
    impostors = [
        workers.measure(replies[spoke], enrolled[claimed])
        for claimed, spoke in permutations(genders, 2)
        if genders[claimed] == genders[spoke]
    ]

    def passing(**told):
        return sum(
            fusion.identity(each.whole | told, each.hearing, DEFAULT_RATE).passes for each in impostors
        )

    assert passing() <= 1 < passing(**{"enrolled-snr": 40})
