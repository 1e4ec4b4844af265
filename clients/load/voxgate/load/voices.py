"""The real speakers whose recordings a load is made of."""

import random
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np

from voxgate.client import pcm16, recording
from voxgate.feature.decoding import read_file
from voxgate.lab.corpus import read_utterances
from voxgate.runtime.errors import SetupError
from voxgate.runtime.speech import Floats
from voxgate.v1.audio_pb2 import Audio

DIGITS = "0123456789"

_DIGIT_FILE = re.compile(r"([0-9])_(.+)_([0-9]+)")
_ENROLLMENT_TAKES = 6
_GAP_SECONDS = 0.12
_PROBES = 12
_PROBE_DIGITS = 7


@dataclass(frozen=True)
class Clip:
    """16-bit mono samples."""

    data: bytes
    rate: int

    @classmethod
    def of(cls, samples: Floats, rate: int) -> Self:
        return cls((np.clip(samples, -1, 1) * 32767).astype("<i2").tobytes(), rate)

    @property
    def seconds(self) -> float:
        return len(self.data) / 2 / self.rate

    def audio(self) -> Audio:
        return recording(self.data, pcm16(self.rate))

    def size_of(self, seconds: float) -> int:
        return 2 * round(seconds * self.rate)


def joined(clips: Iterable[Clip], pause_seconds: float) -> Clip:
    first, *rest = clips
    pause = bytes(first.size_of(pause_seconds))
    return Clip(pause.join(clip.data for clip in (first, *rest)), first.rate)


@dataclass(frozen=True)
class Voice:
    """One speaker. No recording is both in the enrolment and in an attempt."""

    enrollment: Sequence[Clip]
    probes: Sequence[Clip]
    language: str = "en"
    digits: Mapping[str, Sequence[Clip]] = field(default_factory=dict)
    """Takes of each digit, with which the speaker can answer any challenge."""

    def say(self, digits: str, rng: random.Random) -> Clip:
        return _spoken(self.digits, digits, rng)


def read_voices(folder: Path, most: int) -> list[Voice]:
    """From a folder of DIGIT_SPEAKER_TAKE recordings, or a set with the roles `enroll` and `probe`."""
    takes: dict[str, dict[str, list[Path]]] = defaultdict(lambda: {digit: [] for digit in DIGITS})
    named = [(found, path) for path in folder.glob("*") if (found := _DIGIT_FILE.fullmatch(path.stem))]
    for found, path in sorted(named, key=lambda pair: (pair[0][2], int(pair[0][3]))):
        takes[found[2]][found[1]].append(path)
    voices = [_digit_voice(*entry) for entry in list(takes.items())[:most]] or _readers(folder, most)
    if len({clip.rate for voice in voices for clips in voice.digits.values() for clip in clips}) > 1:
        raise SetupError(f"The digits in {folder} must all have one sample rate.")
    return voices


def _digit_voice(speaker: str, takes: Mapping[str, Sequence[Path]]) -> Voice:
    if min(map(len, takes.values())) <= _ENROLLMENT_TAKES:
        raise SetupError(f"{speaker} needs more than {_ENROLLMENT_TAKES} takes of every digit.")
    clips = {digit: [Clip.of(*read_file(path)) for path in paths] for digit, paths in takes.items()}
    rng = random.Random(speaker)
    enrollment = [
        joined((clips[digit][take] for digit in rng.sample(DIGITS, 10)), _GAP_SECONDS)
        for take in range(_ENROLLMENT_TAKES)
    ]
    rest = {digit: of_digit[_ENROLLMENT_TAKES:] for digit, of_digit in clips.items()}
    probes = [_spoken(rest, rng.sample(DIGITS, _PROBE_DIGITS), rng) for _ in range(_PROBES)]
    return Voice(enrollment, probes, digits=rest)


def _spoken(takes: Mapping[str, Sequence[Clip]], digits: Iterable[str], rng: random.Random) -> Clip:
    return joined((rng.choice(takes[digit]) for digit in digits), _GAP_SECONDS)


def _readers(folder: Path, most: int) -> list[Voice]:
    roles = defaultdict(list)
    for utterance in read_utterances(folder):
        roles[utterance.speaker, utterance.role].append(utterance)
    speakers = [name for name, role in roles if role == "enroll" and (name, "probe") in roles][:most]
    if not speakers:
        raise SetupError(f"No speaker in {folder} has utterances in both the roles enroll and probe.")
    return [
        Voice(
            [Clip.of(*utterance.audio()) for utterance in roles[name, "enroll"]],
            [Clip.of(*utterance.audio()) for utterance in roles[name, "probe"][:_PROBES]],
            roles[name, "enroll"][0].language,
        )
        for name in speakers
    ]
