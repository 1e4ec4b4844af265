"""Every active scorer behind two plain steps: build voiceprints, and score a reply against them."""

import struct
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from voxgate.models.engines import Models
from voxgate.runtime.errors import InvalidArgument
from voxgate.runtime.speech import Floats, Quality, Span, Speech
from voxgate.speaker import classic, embedding
from voxgate.speaker.embedding import EmbeddingPrint, EmbeddingScorer, pieces_of, unit
from voxgate.speaker.mixture import likeness_of_halves
from voxgate.speaker.recurrence import recurrence
from voxgate.speaker.repetition import repeated_share
from voxgate.speaker.settings import SpeakerSettings

Measures = dict[str, float]

# Kept beside the voiceprints for calibration: the enrolment's seconds of speech, bandwidth and so on.
_CONDITIONS, _CONDITIONS_FORM = "conditions", struct.Struct("<4f")
_CONDITION_NAMES = ("enrolled-seconds", "enrolled-narrowband", "enrolled-recurrence", "enrolled-snr")
_MAX_REPEATED_SHARE = 1 / 3
_MIN_EMBEDDING_LIKENESS, _MIN_IVECTOR_LIKENESS = 0.5, 0.47
_MIN_PIECE_SECONDS = 1.0


@dataclass(frozen=True)
class Enrollment:
    voiceprints: dict[str, bytes]
    ivector: bytes
    """For the gender service."""
    likeness: float
    """How alike its two most different parts are, less the least that one voice may have."""
    repeated_share: float

    def check(self) -> None:
        """Refuses audio that would make a weak or a shared voiceprint."""
        if self.repeated_share > _MAX_REPEATED_SHARE:
            message = "The enrolment audio repeats a clip. Send speech that was recorded once, of any words."
            raise InvalidArgument("ENROLLMENT_REPEATED_AUDIO", message)
        if not self.likeness >= 0:
            message = "The enrolment audio seems to hold more than one voice. Send one person's speech alone."
            raise InvalidArgument("ENROLLMENT_MIXED_VOICES", message)


@dataclass(frozen=True)
class Claim:
    """One user's voiceprints, ready to score against."""

    classic: classic.Claim
    embedding: EmbeddingPrint | None
    conditions: Measures


@dataclass(frozen=True)
class Reply:
    """The work on a reply that does not depend on the claim."""

    speech: Speech
    quality: Quality
    code: Span | None
    probe: classic.Probe
    whole_embedding: Floats | None
    code_embedding: Floats | None


class Scorers:
    def __init__(self, models: Models, settings: SpeakerSettings) -> None:
        self._classic = classic.ClassicSystems(models.bundle, settings)
        self._embedding = EmbeddingScorer(models) if "campplus" in models.engines else None
        self.voiceprint_models = {**self._classic.voiceprint_models, _CONDITIONS: "1"}
        if self._embedding:
            self.voiceprint_models[embedding.SCORER] = self._embedding.model

    def build(self, speech: Speech, telephone: Speech, quality: Quality) -> Enrollment:
        """`telephone` is the same frames through a telephone channel. Call `check` on the result."""
        if not speech.voiced.any() or len(telephone) != len(speech):
            raise InvalidArgument("INVALID_REQUEST", "An enrolment needs speech, and its telephone copy.")
        voiceprints, ivector = self._classic.build(speech, telephone, quality)
        conditions = speech.speech_seconds, quality.narrowband, recurrence(speech), quality.snr_db
        voiceprints[_CONDITIONS] = _CONDITIONS_FORM.pack(*conditions)
        pieces = pieces_of(speech)
        seconds = np.array([speech.within(piece).speech_seconds for piece in pieces], np.float32)
        telling = seconds >= min(_MIN_PIECE_SECONDS, seconds.max())
        if self._embedding:
            recorded = self._embedding.embed_pieces(speech, pieces)
            narrow = recorded if quality.narrowband else self._embedding.embed_pieces(telephone, pieces)
            means = unit(seconds @ np.array([recorded, narrow]))
            voiceprints[embedding.SCORER] = EmbeddingPrint(means, quality.narrowband).encode()
            vectors, least = self._embedding.centred(recorded, quality.narrowband), _MIN_EMBEDDING_LIKENESS
        else:
            vectors, least = self._ivectors(speech, quality, pieces), _MIN_IVECTOR_LIKENESS
        likeness = likeness_of_halves(vectors[telling]) - least
        return Enrollment(voiceprints, ivector, likeness, repeated_share(speech))

    def load_claim(self, voiceprints: Mapping[str, bytes], male_log_odds: float) -> Claim:
        """Needs a voiceprint for each of `voiceprint_models`. May wait briefly for Redis."""
        return Claim(
            self._classic.load_claim(voiceprints, male_log_odds),
            EmbeddingPrint.decode(voiceprints[embedding.SCORER]) if self._embedding else None,
            dict(zip(_CONDITION_NAMES, _CONDITIONS_FORM.unpack(voiceprints[_CONDITIONS]), strict=True)),
        )

    def forget(self, voiceprints: Mapping[str, bytes], male_log_odds: float) -> None:
        self._classic.forget(voiceprints, male_log_odds)

    def prepare(self, speech: Speech, quality: Quality, code: Span | None = None) -> Reply:
        if code and not 0 <= code.start <= code.end <= len(speech):
            raise InvalidArgument("INVALID_REQUEST", "The code's span lies outside the speech.")
        embeddings = self._embedding.embed_reply(speech, code) if self._embedding else (None, None)
        return Reply(speech, quality, code, self._classic.prepare(speech, quality), *embeddings)

    def score(self, reply: Reply, claim: Claim) -> tuple[Measures, Measures | None]:
        """The measures of the whole reply, and of its code if it has one. NaN where there is no speech."""

        def measure(span: Span, heard: Floats | None) -> Measures:
            measures = self._classic.score(reply.probe, claim.classic, span) | claim.conditions
            if self._embedding and claim.embedding:
                measures |= self._embedding.score(heard, reply.quality.narrowband, claim.embedding)
            return measures | {"seconds": reply.speech.within(span).speech_seconds}

        whole = measure(Span(0, len(reply.speech)), reply.whole_embedding)
        return whole, None if reply.code is None else measure(reply.code, reply.code_embedding)

    def _ivectors(self, speech: Speech, quality: Quality, pieces: list[Span]) -> Floats:
        probe = self._classic.prepare(speech, quality)
        aligned = probe.aligned(probe.band)
        ivectors = np.array([aligned.within(piece).ivector() for piece in pieces])
        return unit(aligned.background.spaces["everyone"].projection(ivectors).astype(np.float32))
