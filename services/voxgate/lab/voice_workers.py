"""The feature, speaker and gender services' own functions, called in order with no gRPC between."""

from collections.abc import Sequence
from dataclasses import dataclass

from voxgate.feature.front_end import FrontEnd
from voxgate.feature.listener import Boundary, Heard, Listener, Listening
from voxgate.feature.quality import QualityMeter
from voxgate.fusion.voice import SCORERS, Hearing, Measures
from voxgate.gender.classifier import GenderClassifier
from voxgate.gender.settings import GenderSettings
from voxgate.models.engines import Models
from voxgate.runtime.speech import Floats, Seconds, Span, Speech
from voxgate.speaker.scorers import Claim, Enrollment, Reply, Scorers
from voxgate.speaker.settings import SpeakerSettings

Audio = tuple[Floats, int]
"""Samples and their rate."""


@dataclass(frozen=True)
class Enrolled:
    enrollment: Enrollment
    claim: Claim
    male_log_odds: float


@dataclass(frozen=True)
class Replied:
    reply: Reply
    male_log_odds: float


@dataclass(frozen=True)
class Measured:
    """What the fusion service is told about a voice."""

    whole: Measures
    code: Measures | None
    hearing: Hearing


class VoiceWorkers:
    def __init__(self, models: Models, gender: GenderSettings | None = None) -> None:
        """Settings come from the environment, as the services' do. Nothing is written to Redis."""
        self._front_end = FrontEnd.needed_by(models)
        self._scorers = Scorers(models, SpeakerSettings(redis_url=None))
        self.scorers = frozenset(SCORERS).intersection(self._scorers.voiceprint_models)
        self._gender = GenderClassifier(models.bundle, (gender or GenderSettings()).gender_classifier)

    def hear(self, recordings: Sequence[Audio], telephone_copy: bool = False, limit: Seconds = 0) -> Heard:
        """The recordings as one stream. With a limit, it stops after that many seconds of speech."""
        listening, meter = Listening(self._front_end, telephone_copy), QualityMeter()
        pieces: list[Heard] = []
        for index, (samples, rate) in enumerate(recordings):
            pieces += Listener(listening, rate, meter, index % 256).feed(samples, last=True)
            if 0 < limit <= pieces[-1].quality.speech_seconds:
                break
        speech = Speech.join([piece.speech for piece in pieces])
        copies = [piece.telephone for piece in pieces if piece.telephone is not None]
        return Heard(speech, Speech.join(copies) if copies else None, pieces[-1].quality, Boundary.END)

    def enroll(self, recordings: Sequence[Audio], limit: Seconds = 0) -> Enrolled | None:
        """None when there is no speech. What the service would refuse is left to the caller to check."""
        heard = self.hear(recordings, telephone_copy=True, limit=limit)
        if heard.telephone is None or not heard.speech.voiced.any():
            return None
        enrollment = self._scorers.build(heard.speech, heard.telephone, heard.quality)
        male_log_odds = self._gender.male_log_odds(enrollment.ivector)
        return Enrolled(
            enrollment, self._scorers.load_claim(enrollment.voiceprints, male_log_odds), male_log_odds
        )

    def prepare(self, heard: Heard, code: Span | None = None) -> Replied:
        reply = self._scorers.prepare(heard.speech, heard.quality, code)
        return Replied(reply, self._gender.male_log_odds(reply.probe.ivector()))

    def measure(self, replied: Replied, enrolled: Enrolled) -> Measured:
        hearing = Hearing(replied.reply.quality, enrolled.male_log_odds, replied.male_log_odds)
        return Measured(*self._scorers.score(replied.reply, enrolled.claim), hearing)
