"""A few real speakers of dev/read, heard once for all the tests of the papers' systems."""

from functools import cache

import numpy as np
import soxr

from voxgate.feature.front_end import FrontEnd
from voxgate.feature.listener import hear
from voxgate.feature.telephone import through_telephone
from voxgate.lab.corpus import read_utterances
from voxgate.models.bundle import Bundle
from voxgate.runtime.speech import SAMPLE_RATE
from voxgate.speaker.classic import ClassicSystems
from voxgate.speaker.settings import SpeakerSettings

FRONT_END = FrontEnd(mel=False)


@cache
def systems(**settings):
    return ClassicSystems(Bundle(), SpeakerSettings(**settings))


@cache
def _utterances(dev):
    return read_utterances(dev / "read")


def speakers(dev, gender, count):
    return sorted({each.speaker for each in _utterances(dev) if each.gender == gender})[:count]


@cache
def recordings(dev, speaker, role):
    own = [each for each in _utterances(dev) if (each.speaker, each.role) == (speaker, role)]
    return [soxr.resample(*each.audio(), SAMPLE_RATE) for each in own[:4]]


@cache
def enrolment(dev, speaker, telephone=False, role="enroll"):
    """The arguments of `build`."""
    samples = np.concatenate(recordings(dev, speaker, role))[: 20 * SAMPLE_RATE]
    heard = hear(through_telephone(samples) if telephone else samples, SAMPLE_RATE, FRONT_END, True)
    return heard.speech, heard.telephone, heard.quality


def reply(samples, telephone=False):
    """The arguments of `prepare`."""
    heard = hear(through_telephone(samples) if telephone else samples, SAMPLE_RATE, FRONT_END)
    return heard.speech, heard.quality
