"""Checks a reply against what it should hold: one of the answers, then the code.

    checker = TextChecker(models)
    scores = checker.check(speech, Expected("en", ["42 Elm St"], "471903"))

The HMM engine finds the code, which splits the reply in two. Each part is then searched on the
average of two networks' state scores, the engine's own and the head on Whisper's encoder, and
Whisper's decoder reads the English words that the search chose.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from voxgate.keyword.asides import ASIDES
from voxgate.keyword.hmm.acoustics import Acoustics
from voxgate.keyword.hmm.engine import HmmEngine
from voxgate.keyword.hmm.features import FRAMES_PER_STEP
from voxgate.keyword.hmm.finder import CodeLocation
from voxgate.keyword.hmm.match import Match
from voxgate.keyword.measures import Measures, decoder_measures, digit_measures, text_measures
from voxgate.keyword.numbers import DIGIT_NAMES, DIGIT_WORDS
from voxgate.keyword.text import digits_alone, spoken
from voxgate.keyword.vetting import Vetting
from voxgate.keyword.whisper.decoder import Decoder, adapter_part_for
from voxgate.keyword.whisper.encoder import FRAMES_PER_STATE, MAX_FRAMES, Encoder
from voxgate.keyword.whisper.phones import PhoneHead
from voxgate.models.engines import Models
from voxgate.runtime.errors import InvalidArgument
from voxgate.runtime.limits import MAX_ANSWER_LENGTH, MAX_ANSWERS
from voxgate.runtime.speech import Floats, Span, Speech

System = Literal["hmm", "whisper", "hmm+whisper"]

_CODE = re.compile("[0-9]{0,12}")
_HEAD_SHARE: dict[System, float] = {"hmm": 0.0, "whisper": 1.0, "hmm+whisper": 0.6}
# Seconds of asides that may follow. The code's span runs to the reply's end and the voice is checked
# there, so a long tail in the owner's voice could cover for someone else reading the code.
_AFTER_ANSWER, _AFTER_CODE = 3.0, 0.7


@dataclass(frozen=True)
class Expected:
    language: str
    answers: Sequence[str] = ()
    code: str = ""


@dataclass(frozen=True)
class Located:
    """Where the code is, with the state scores that found it, which judging uses again."""

    code: CodeLocation
    scores: Floats


@dataclass(frozen=True)
class Scores:
    span: Span
    """The frames of the code. Empty, and at the end, when none was asked for."""
    answers: list[Measures]
    code: Measures | None


@dataclass(frozen=True)
class Part:
    """A stretch of a reply as the engines hear it. Any number of texts can be tried against it."""

    acoustics: Acoustics
    states: Floats | None
    """Of Whisper's encoder."""


class TextChecker:
    """Holds no state of a reply, so threads may share it."""

    def __init__(self, models: Models, system: System | None = None) -> None:
        """By default it uses every engine that `models` has."""
        system = system or ("hmm+whisper" if "whisper" in models.engines else "hmm")
        self.name = system.replace("whisper", f"whisper-{models.whisper_size}")
        self.hmm, self._head_share = HmmEngine(models.bundle), _HEAD_SHARE[system]
        self._vetting = Vetting(self.hmm)
        if self._head_share:
            folder = models.prepared("whisper")
            part = adapter_part_for(models.whisper_size)
            adapter = models.bundle.arrays(part) if models.bundle.has(part) else None
            self._encoder, self._decoder = Encoder(folder), Decoder(folder, adapter)
            self._head = PhoneHead(models.bundle, models.whisper_size)

    def admit(self, expected: Expected) -> None:
        """Refuses what is past the limits within which the work is bounded."""
        if expected.language not in self.hmm.languages:
            message = f"The language must be one of: {', '.join(self.hmm.languages)}."
        elif len(expected.answers) > MAX_ANSWERS or any(len(a) > MAX_ANSWER_LENGTH for a in expected.answers):
            message = f"A question may have {MAX_ANSWERS} answers of up to {MAX_ANSWER_LENGTH} characters."
        elif not _CODE.fullmatch(expected.code):
            message = "The code must be up to 12 digits."
        else:
            return
        raise InvalidArgument("INVALID_REQUEST", message)

    def vet(self, language: str, answers: Sequence[str]) -> None:
        self.admit(Expected(language, answers))
        self._vetting.vet(language, answers)

    def check(self, speech: Speech, expected: Expected) -> Scores:
        """A whole reply at once."""
        return self.judge(speech, expected, self.locate(speech, expected.language, expected.code))

    def locate(self, speech: Speech, language: str, code: str) -> Located:
        """It is not given the answers, so that nobody can learn about them from when it fires."""
        scores = self.hmm.score(speech)
        if not code:
            return Located(CodeLocation(Span(len(speech), len(speech)), complete=False), scores)
        return Located(self.hmm.finder(language, code).locate(self.hmm.weigh(scores, language)), scores)

    def judge(self, speech: Speech, expected: Expected, located: Located) -> Scores:
        """`located` is of this same speech."""
        span, language = located.code.span, expected.language
        answers, code = [], None
        if expected.answers:
            part = self.hear(speech, located.scores, Span(0, span.start), language)
            answers = [self.answer(part, text) for text in expected.answers]
        if expected.code:
            # With no answer to take the blame, a digit too many in front must count against the code.
            start = span.start if expected.answers else 0
            part = self.hear(speech, located.scores, Span(start, span.end), language)
            code = self.code(part, expected.code, span.start - start)
        return Scores(span, answers, code)

    def hear(self, speech: Speech, scores: Floats, span: Span, language: str) -> Part:
        """A stretch of more than 30 s is heard as nothing, which matches no text."""
        first, end = (frame // FRAMES_PER_STEP for frame in span)
        if (end - first) * FRAMES_PER_STEP > MAX_FRAMES:
            end = first
        scores, states = scores[first:end], None
        if self._head_share and len(scores):
            mel = speech.mel[first * FRAMES_PER_STEP : end * FRAMES_PER_STEP]
            if not len(mel):
                raise InvalidArgument("INVALID_REQUEST", "The speech lacks Whisper's mel features.")
            states = self._encoder.encode(mel)
            scores = scores + np.float32(self._head_share) * (self._head.score(states, len(mel)) - scores)
        return Part(self.hmm.weigh(scores, language), states)

    def answer(self, part: Part, text: str) -> Measures:
        language, digits = part.acoustics.language, digits_alone(text)
        phrase = spoken(text, language)
        if digits and all(word in DIGIT_WORDS for slot in phrase for way in slot for word in way):
            return self._digits(part, digits, _AFTER_ANSWER)[1]
        match = self.hmm.match(part.acoustics, phrase, ASIDES[language])
        words = [word.text for word in match.words]
        if digits and DIGIT_WORDS.issuperset(words):
            return self._digits(part, digits, _AFTER_ANSWER)[1]
        measures = self._measures(part, match, language, _AFTER_ANSWER)
        if measures and language == "en" and part.states is not None:
            measures |= decoder_measures(self._decoder.read(_without_asides(part, part.states, match), words))
        return measures

    def code(self, part: Part, code: str, earliest: int = 0) -> Measures:
        """The voice is checked from the frame `earliest`, so at most the first digit may lie before it."""
        match, measures = self._digits(part, code, _AFTER_CODE)
        return measures if all(word.span.end > earliest for word in match.words[1:]) else {}

    def _digits(self, part: Part, digits: str, patience: float) -> tuple[Match, Measures]:
        match = self.hmm.judge_code(part.acoustics, digits, ASIDES[part.acoustics.language])
        measures = self._measures(part, match, f"{part.acoustics.language}-digits", patience)
        if measures and part.acoustics.language == "en" and part.states is not None:
            audio, words = _without_asides(part, part.states, match), [word.text for word in match.words]
            measures |= digit_measures(self._decoder.compare(audio, words, DIGIT_NAMES["en"]))
        return match, measures

    def _measures(self, part: Part, match: Match, form: str, patience: float) -> Measures:
        """Empty if the text does not fit into the part. One measure names the calibration to use."""
        if not match.words:
            return {}
        engine = "whisper" if self._head_share else "hmm"
        sounds = [len(self.hmm.pronounce(word.text)[0]) for word in match.words]
        return text_measures(match, part.acoustics, sounds, patience) | {f"@{engine}/{form}": 1.0}


def _without_asides(part: Part, states: Floats, match: Match) -> Floats:
    """The decoder is given the answer's words alone, so it must not hear the ones around them."""
    aside = np.repeat(part.acoustics.speaking, FRAMES_PER_STEP)
    for start, end in (match.span, *match.leftover):
        aside[start:end] = False
    kept: Floats = np.delete(states, np.flatnonzero(aside[::FRAMES_PER_STATE]), axis=0)
    return kept
