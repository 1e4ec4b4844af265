"""Reads words, times and confidences off a path. docs/hmm.md defines each measure."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from voxgate.keyword.hmm.acoustics import Acoustics
from voxgate.keyword.hmm.features import FRAMES_PER_STEP, STEP_SECONDS
from voxgate.keyword.hmm.grammar import ASIDE, FILLER, Place
from voxgate.keyword.hmm.viterbi import Path
from voxgate.runtime.speech import Floats, Span

FLOOR = -50.0
"""No score is lower. A text that cannot be fitted into the reply at all gets it for each."""

_SCORES = (
    "mean",
    "worst_word",
    "worst_phone",
    "worst_stretch",
    "mean_fit",
    "worst_word_fit",
    "worst_stretch_fit",
)
# A step counts for a unit when it gives it more than this log-probability, about 5%.
_FAIR_POSTERIOR = -3.0
_POOR_ASIDES = -8.0


@dataclass(frozen=True)
class Word:
    slot: int
    choice: int
    """Which of the slot's alternatives was said."""
    text: str
    span: Span
    confidence: float
    """The log-likelihood ratio of the word to the filler."""
    fit: float
    """How much the word's own steps look like its units, whatever the filler makes of them."""


@dataclass(frozen=True)
class Match:
    """The best reading of a reply as the expected text, however poor."""

    words: tuple[Word, ...]
    span: Span
    leftover: tuple[Span, ...]
    """Speech that is neither the text nor an aside."""
    measures: dict[str, float]
    """Always finite. Higher is better, but for `unexplained`, which is the leftover in seconds."""
    gains: Floats
    """What each step of the reply adds to the score, in pauses, asides and filler too. Empty if no words."""


def read_match(path: Path | None, places: Sequence[Place], acoustics: Acoustics) -> Match:
    if path is None or path.labels.max() < 0:
        return _match((), dict.fromkeys(_SCORES, FLOOR), acoustics.speaking, np.empty(0, np.float32))
    starts = np.flatnonzero(path.entered)
    ends = np.append(starts[1:], len(path.units))
    posteriors = acoustics.posteriors[np.arange(len(path.units)), path.units]
    said = path.labels[starts] >= 0
    ratios, fits = (np.add.reduceat(row, starts)[said] for row in (path.gains, posteriors - _FAIR_POSTERIOR))
    starts, ends = starts[said], ends[said]
    # Steps of one sound are far from independent: a drawled, accented vowel is one fault, not twenty.
    fits /= np.sqrt(ends - starts)

    firsts = np.flatnonzero(np.diff(path.labels[starts], prepend=-1))
    lasts = np.append(firsts[1:], len(starts)) - 1
    confidences, word_fits = np.add.reduceat(ratios, firsts), np.add.reduceat(fits, firsts)
    spans = map(_frames, starts[firsts].tolist(), ends[lasts].tolist())
    found = [places[label] for label in path.labels[starts[firsts]]]
    words = tuple(
        Word(place.slot, place.choice, place.text, span, float(confidence), float(fit))
        for place, span, confidence, fit in zip(found, spans, confidences, word_fits, strict=True)
    )
    whole = path.gains[starts[0] : ends[-1]]
    scores = (
        whole.sum() / (ends - starts).sum(),
        confidences.min(),
        ratios.min(),
        worst_run(whole.astype(np.float64)),
        fits.mean(),
        word_fits.min(),
        worst_run(fits.astype(np.float64)),
    )
    leftover = acoustics.speaking & _unexplained(path)
    return _match(words, dict(zip(_SCORES, scores, strict=True)), leftover, path.gains)


def worst_run(scores: np.ndarray) -> float:
    """The least sum of one or more consecutive scores. Infinite if there are none."""
    totals = np.append(0, np.cumsum(scores))
    return float((totals[1:] - np.maximum.accumulate(totals[:-1])).min(initial=np.inf))


def _match(
    words: tuple[Word, ...], scores: dict[str, float], leftover: NDArray[np.bool_], gains: Floats
) -> Match:
    measures = {name: max(float(score), FLOOR) for name, score in scores.items()}
    measures["unexplained"] = int(leftover.sum()) * STEP_SECONDS
    span = Span(words[0].span.start, words[-1].span.end) if words else Span(0, 0)
    return Match(words, span, _spans(leftover), measures, gains)


def _unexplained(path: Path) -> NDArray[np.bool_]:
    """Enough short asides in a row roughly fit any word, so those that fit poorly count as filler."""
    steps: NDArray[np.bool_] = path.labels == FILLER
    for start, end in _runs(path.labels == ASIDE):
        steps[start:end] = path.gains[start:end].sum() < _POOR_ASIDES
    return steps


def _spans(steps: NDArray[np.bool_]) -> tuple[Span, ...]:
    return tuple(_frames(start, end) for start, end in _runs(steps))


def _runs(steps: NDArray[np.bool_]) -> list[list[int]]:
    edges: list[list[int]] = (
        np.flatnonzero(np.diff(steps, prepend=False, append=False)).reshape(-1, 2).tolist()
    )
    return edges


def _frames(start: int, end: int) -> Span:
    return Span(start * FRAMES_PER_STEP, end * FRAMES_PER_STEP)
