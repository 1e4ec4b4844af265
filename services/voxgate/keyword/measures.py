"""Turns the best reading of a reply into the named measures that fusion weighs.

A measure of the whole text has a plain name, and one of its third word is named like `2.confidence`.
Confidences are in nats against the free run of sounds that fits best, so zero is a fair match.
"""

from collections.abc import Sequence

import numpy as np

from voxgate.keyword.hmm.acoustics import Acoustics
from voxgate.keyword.hmm.features import FRAMES_PER_STEP, STEP_SECONDS
from voxgate.keyword.hmm.match import Match, worst_run
from voxgate.keyword.whisper.decoder import Reading
from voxgate.runtime.speech import Seconds

Measures = dict[str, float]


def text_measures(match: Match, acoustics: Acoustics, sounds: Sequence[int], patience: Seconds) -> Measures:
    """`sounds` counts those of each word. Asides past `patience` after the text count as unexplained."""
    start, end = (frame // FRAMES_PER_STEP for frame in match.span)
    before, after = (
        int(part.sum()) * STEP_SECONDS for part in np.split(acoustics.speaking, [start, end])[::2]
    )
    return match.measures | {
        "unexplained": max(match.measures["unexplained"], after - patience),
        "around": (before + after) / (max(int(acoustics.speaking[start:end].sum()), 1) * STEP_SECONDS),
        "around_cost": min(0.0, worst_run(match.gains[:start]), worst_run(match.gains[end:])),
        "sounds": sum(sounds),
    } | _word_measures(match, np.array(sounds))  # fmt: skip


def decoder_measures(readings: Sequence[Reading]) -> Measures:
    scores, rarities = np.transpose(readings)
    following = np.append(scores[1:], 0)
    return {"decoder": float(scores.mean())} | _numbered(
        decoder=scores, rarity=rarities, decoder_next=following
    )


def digit_measures(odds: Sequence[float]) -> Measures:
    return {"decoder": min(odds)} | _numbered(decoder=np.array(odds))


def _word_measures(match: Match, sounds: np.ndarray) -> Measures:
    frames = np.array([word.span.end - word.span.start for word in match.words])
    fits = np.array([word.fit for word in match.words])
    return _numbered(
        confidence=np.array([word.confidence for word in match.words]),
        fit=fits,
        sounds=sounds,
        pace=np.log(frames / sounds * sounds.sum() / frames.sum()),
        beside=np.minimum(np.append(0, fits[:-1]), np.append(fits[1:], 0)),
        # An accent lowers every word, and a wrong word only itself.
        others=(fits.sum() - fits) / (sounds.sum() - sounds + 2),
    )


def _numbered(**columns: np.ndarray) -> Measures:
    return {
        f"{place}.{name}": value
        for name, column in columns.items()
        for place, value in enumerate(column.tolist())
    }
