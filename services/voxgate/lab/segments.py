"""Draws reply-sized stretches from a training set, so that the cost of training is set by their number."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from voxgate.lab.training_set import Example
from voxgate.runtime.speech import FRAME_RATE, Span, Speech

_FRAMES = (2 * FRAME_RATE, 6 * FRAME_RATE)
_RIPPLES = np.arange(1, 13)
# Smooth curves over the filter banks, in nepers. Together they come to about 2 dB.
_RESPONSES = (0.4 * np.cos(np.outer(_RIPPLES, np.linspace(0, np.pi, 80))) / _RIPPLES[:, None] ** 0.7).astype(
    np.float32
)


@dataclass(frozen=True)
class Draw:
    """The examples that segments will be cut from, one for each. Men come first and women last."""

    examples: list[Example]
    voices: np.ndarray
    """A number for each voice. A copy at another speed is another voice."""
    genders: np.ndarray
    """`m`, `f` or empty."""

    def of_gender(self, gender: str) -> slice:
        rows = np.flatnonzero(self.genders == gender)
        return slice(rows[0], rows[-1] + 1)

    def segments(self, rng: np.random.Generator) -> Iterator[Speech]:
        """Each as if through another microphone, since few corpora record anybody with two."""
        loaded = None
        for example in self.examples:
            if example is not loaded:
                loaded, speech = example, example.speech()
            length = int(rng.integers(*_FRAMES))
            voiced = np.flatnonzero(speech.voiced)
            first = int(rng.integers(max(1, len(voiced) - length)))
            segment = speech.within(Span(voiced[first], voiced[first : first + length][-1] + 1))
            response = rng.standard_normal(len(_RESPONSES), np.float32) @ _RESPONSES
            yield replace(segment, fbank=segment.fbank + response)


def draw(examples: Sequence[Example], count: int, rng: np.random.Generator) -> Draw:
    """A voice's share grows with the root of its number of examples, so that none dominates."""
    by_voice: dict[tuple[str, bool], list[Example]] = defaultdict(list)
    for example in sorted(examples, key=lambda example: "m f".index(example.utterance.gender or " ")):
        by_voice[example.utterance.speaker, example.condition == "speed"].append(example)
    shares = np.sqrt([len(own) for own in by_voice.values()])
    counts = rng.multinomial(count, shares / shares.sum())
    chosen = [
        own[index]
        for own, times in zip(by_voice.values(), counts, strict=True)
        for index in np.sort(np.resize(rng.permutation(len(own)), times))
    ]
    genders = np.array([example.utterance.gender for example in chosen])
    return Draw(chosen, np.repeat(np.arange(len(counts)), counts), genders)
