"""Builds whole telephone logins from recordings of single digits, named DIGIT_SPEAKER_TAKE."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
import soxr

from voxgate.feature.decoding import Allowance, RawDecoder, read_file
from voxgate.lab.voice_workers import Audio
from voxgate.runtime.errors import SetupError
from voxgate.runtime.speech import Floats

GENUINE = ("genuine", "genuine, long answer")

_RATE = 8000
_NAME = re.compile(r"(\d)_(.+)_(\d+)")
ENROLLMENT, ANSWER, CODE = range(3)
_ENROLLMENT_ROUNDS = 6
_PHONE_NUMBER, _LONG_ANSWER, _CODE_DIGITS = 10, 20, 6


@dataclass(frozen=True)
class Login:
    kind: str
    claimed: str
    answer: str
    """The stored answer, whatever was said."""
    code: str
    """The code of the challenge, whatever was said."""
    audio: Audio
    other: str
    """The impostor of this turn, who speaks in some kinds of login."""


class DigitSpeakers:
    """Each speaker's takes are dealt into three lots, so that enrolment, answer and code share none."""

    def __init__(self, folder: Path, seed: int = 0) -> None:
        self._rng = np.random.default_rng(seed)
        self._takes: dict[tuple[str, str], list[Path]] = defaultdict(list)
        named = [(found, path) for path in folder.glob("*") if (found := _NAME.fullmatch(path.stem))]
        for found, path in sorted(named, key=lambda each: int(each[0][3])):
            self._takes[found[2], found[1]].append(path)
        self.names = sorted({speaker for speaker, _ in self._takes})
        if len(self.names) < 2:
            raise SetupError(f"{folder} needs files named DIGIT_SPEAKER_TAKE from two or more speakers.")
        for name in self.names:
            if few := [digit for digit in "0123456789" if len(self._takes[name, digit]) < 3]:
                raise SetupError(f"{folder}: {name} needs three or more takes of the digit {few[0]}.")

    def enrollment(self, speaker: str) -> list[Audio]:
        """A recording of all ten digits for each take, up to about 20 s of speech."""
        rounds = zip(*(self._lot(speaker, digit, ENROLLMENT) for digit in "0123456789"), strict=False)
        orders = [[paths[i] for i in self._rng.permutation(10)] for paths in rounds][:_ENROLLMENT_ROUNDS]
        return [mu_law(self._join(paths)) for paths in orders]

    def logins(self, speaker: str, turn: int) -> Iterator[Login]:
        """One of each kind. The impostor changes with the turn."""
        others = [name for name in self.names if name != speaker]
        other = others[turn % len(others)]
        answer, long, code = map(self._digits, (_PHONE_NUMBER, _LONG_ANSWER, _CODE_DIGITS))
        own_answer, own_long = self.say(speaker, answer, ANSWER), self.say(speaker, long, ANSWER)
        own_code, other_code = self.say(speaker, code, CODE), self.say(other, code, CODE)
        # Whoever splices also matches the loudness.
        spliced = other_code * (own_code.std() / other_code.std())
        cases = (
            (GENUINE[0], answer, own_answer, own_code),
            (GENUINE[1], long, own_long, own_code),
            ("wrong voice", answer, self.say(other, answer, ANSWER), other_code),
            ("wrong answer", answer, self.say(speaker, self._digits(_PHONE_NUMBER), ANSWER), own_code),
            ("answer one digit off", answer, self.say(speaker, self._one_off(answer), ANSWER), own_code),
            ("code one digit off", answer, own_answer, self.say(speaker, self._one_off(code), CODE)),
            ("replay", answer, own_answer, self.say(speaker, self._digits(_CODE_DIGITS), CODE)),
            ("splice", answer, own_answer, spliced),
            ("splice, long answer", long, own_long, spliced),
        )
        for kind, stored, first, second in cases:
            samples = np.concatenate([self._silence(0.2, 0.5), first, self._silence(0.1, 0.5), second])
            yield Login(kind, speaker, stored, code, mu_law(samples), other)

    def say(self, speaker: str, digits: str, lot: int) -> Floats:
        takes = (self._lot(speaker, digit, lot) for digit in digits)
        return self._join([paths[self._rng.integers(len(paths))] for paths in takes])

    def _lot(self, speaker: str, digit: str, lot: int) -> list[Path]:
        takes = self._takes[speaker, digit]
        return takes[lot * len(takes) // 3 : (lot + 1) * len(takes) // 3]

    def _join(self, paths: list[Path]) -> Floats:
        words = (soxr.resample(*read_file(path), _RATE) for path in paths)
        return np.concatenate([part for word in words for part in (word, self._silence(0.03, 0.2))])

    def _silence(self, shortest: float, longest: float) -> Floats:
        return np.zeros(int(self._rng.uniform(shortest, longest) * _RATE), np.float32)

    def _digits(self, count: int) -> str:
        return "".join(map(str, self._rng.integers(10, size=count)))

    def _one_off(self, digits: str) -> str:
        place = self._rng.integers(len(digits))
        return f"{digits[:place]}{(int(digits[place]) + self._rng.integers(1, 10)) % 10}{digits[place + 1 :]}"


def mu_law(samples: Floats) -> Audio:
    """Encodes as G.711, and decodes as the service does."""
    encoder = av.AudioCodecContext.create("pcm_mulaw", "w")
    assert isinstance(encoder, av.AudioCodecContext)
    encoder.sample_rate, encoder.layout, encoder.format = _RATE, "mono", "s16"
    frame = av.AudioFrame.from_ndarray((samples.clip(-1, 1)[None] * 32767).astype(np.int16), "s16", "mono")
    frame.sample_rate = _RATE
    data = b"".join(map(bytes, encoder.encode(frame)))
    return RawDecoder("pcm_mulaw", _RATE, 1, 0, Allowance(np.inf)).feed(data, last=True)
