"""A corpus and its augmented copies as features on disk, so that memory does not grow with the corpus."""

import hashlib
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import soxr
from rich.progress import track

from voxgate.feature.front_end import FrontEnd
from voxgate.feature.listener import hear
from voxgate.lab import augment
from voxgate.lab.corpus import Utterance
from voxgate.lab.progress import in_parallel
from voxgate.runtime.speech import SAMPLE_RATE, Floats, Speech

Condition = Literal["clean", "telephone", "noise", "speed"]
CONDITIONS: tuple[Condition, ...] = ("clean", "telephone", "noise", "speed")
_MIN_SPEECH_SECONDS = 0.2


@dataclass(frozen=True)
class Example:
    """One utterance under one condition. Under `speed` it stands for a new speaker."""

    utterance: Utterance
    condition: Condition
    file: Path

    def speech(self) -> Speech:
        with np.load(self.file) as stored:
            return Speech(
                **{k: a.astype(np.float32) if a.dtype == np.float16 else a for k, a in stored.items()}
            )


def prepare(
    utterances: Sequence[Utterance],
    folder: Path,
    front_end: FrontEnd,
    seed: int = 0,
    conditions: Sequence[Condition] = CONDITIONS,
) -> list[Example]:
    """Features already in `folder` are reused. Utterances with no speech are left out."""
    folder.mkdir(parents=True, exist_ok=True)

    def examples_of(utterance: Utterance) -> list[Example]:
        # Keyed by content, so that moving a corpus changes no random draw and editing it is noticed.
        content = hashlib.sha256(utterance.path.read_bytes()).hexdigest()[:24]
        stem = f"{content}{utterance.segment or ''}-{seed}-{front_end.cepstra + 2 * front_end.mel}"
        examples = [Example(utterance, name, folder / f"{stem}-{name}.npz") for name in conditions]
        if missing := [example for example in examples if not example.file.exists()]:
            samples, rate = utterance.audio()
            samples = soxr.resample(samples, rate, SAMPLE_RATE)
            for example in missing:
                rng = np.random.default_rng([seed, int(content, 16), CONDITIONS.index(example.condition)])
                _store(hear(_degrade(samples, example, rng), SAMPLE_RATE, front_end).speech, example.file)
        return [example for example in examples if example.file.exists()]

    return [each for batch in in_parallel(examples_of, zip(track(utterances, "Features"))) for each in batch]


def _degrade(samples: Floats, example: Example, rng: np.random.Generator) -> Floats:
    match example.condition:
        case "clean":
            return samples
        case "telephone":
            return augment.add_telephone(samples, rng)
        case "noise":
            return augment.add_noise(samples, rng)
        case "speed":
            faster = zlib.crc32(example.utterance.speaker.encode()) % 2
            return augment.change_speed(samples, 1.1 if faster else 0.9)


def _store(speech: Speech, file: Path) -> None:
    if speech.speech_seconds >= _MIN_SPEECH_SECONDS:
        arrays = {k: a.astype(np.float16) if a.dtype == np.float32 else a for k, a in vars(speech).items()}
        partial = file.with_suffix(".partial.npz")
        np.savez(partial, allow_pickle=False, **arrays)
        partial.replace(file)
