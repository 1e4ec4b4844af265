import math

import numpy as np
import pytest

from voxgate.fusion.voice import Conditions, shared_ground
from voxgate.lab.corpus import read_utterances
from voxgate.lab.digit_logins import DigitSpeakers
from voxgate.lab.voice_workers import VoiceWorkers
from voxgate.runtime.speech import Span
from voxgate.speaker.recurrence import recurrence


@pytest.fixture(scope="module")
def workers(builtin):
    return VoiceWorkers(builtin)


def discounted_share(speech):
    measures = {"enrolled-recurrence": recurrence(speech), "enrolled-snr": 40, "seconds": 1}
    return shared_ground(measures, Conditions(0, 0, 0, 1, 1))


@pytest.mark.parametrize("limit", [8, 0])
def test_digits_recur(workers, dev, limit):
    digits = DigitSpeakers(dev / "digits")
    for name in digits.names:
        assert discounted_share(workers.hear(digits.enrollment(name), limit=limit).speech) == 1, name


@pytest.mark.parametrize("roles", [("enroll",), ("enroll", "extra")])
def test_sentences_do_not_however_long(workers, dev, roles):
    utterances = [each for each in read_utterances(dev / "read") if each.role in roles]
    for name in sorted({each.speaker for each in utterances})[:3]:
        speech = workers.hear([each.audio() for each in utterances if each.speaker == name]).speech
        assert discounted_share(speech) < 0.1, name


def test_any_length_and_a_steady_tone_give_a_number(workers, dev):
    speech = workers.hear(DigitSpeakers(dev / "digits").enrollment("theo")[:1]).speech
    assert all(math.isfinite(recurrence(speech.within(Span(0, end)))) for end in range(0, len(speech), 40))
    speech.fbank[:] = np.float32(5)
    assert math.isfinite(recurrence(speech))
