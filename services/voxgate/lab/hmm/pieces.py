"""Cuts read sentences into what replies are like: a few words, often slow, apart and in any order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from voxgate.keyword.hmm.features import FRAMES_PER_STEP, bands_of, steps_of
from voxgate.keyword.hmm.graph import NO_LABEL, STATES, Ints
from voxgate.lab.hmm import distortions
from voxgate.lab.hmm.flat_start import Alignment
from voxgate.runtime.speech import Floats

MAX_STEPS = 400

_WORDS = (1, 1, 2, 3, 5, 8, 12, 20)
_SHUFFLED_SHARE = 0.3
_MARGIN_FRAMES = 20
_ODDS = {"clean": 1.0, "speed": 1.0, "telephone": 0.8, "noise": 0.5}


@dataclass(frozen=True)
class Piece:
    language: str
    inputs: Floats
    """(steps, features)"""
    units: Ints
    """In order, pauses included."""
    lengths: Ints
    """Of each unit, in steps."""
    states: Ints
    """Of each step: its unit times three, plus the third of the unit that it is in."""
    frames: Ints
    """The recording's frames that it was made of, three to a step."""


def endless_pieces(alignments: Sequence[Alignment], rng: np.random.Generator) -> Iterator[Piece]:
    """Short recordings come up more often for their length, as replies are short."""
    odds = np.array([_ODDS[each.transcript.example.condition] / each.edges[-1] ** 0.7 for each in alignments])
    while True:
        for index in rng.choice(len(alignments), len(alignments), p=odds / odds.sum()):
            yield from pieces_of(alignments[index], rng)


def pieces_of(alignment: Alignment, rng: np.random.Generator) -> Iterator[Piece]:
    speech = alignment.transcript.example.speech()
    bands = distortions.new_voice(bands_of(speech.fbank), rng)
    words = np.repeat(alignment.words, np.diff(alignment.edges))
    # Each frame's place among the units, or -1 in a pause.
    places = np.where(
        words == NO_LABEL, -1, np.repeat(np.arange(len(alignment.units)), np.diff(alignment.edges))
    )
    units = np.append(alignment.units, alignment.transcript.silence).astype(np.int32)
    for cut in _cuts(words, rng):
        tempo = np.exp(rng.uniform(-0.4, 0.1) if len(cut) < 120 else rng.uniform(-0.25, 0.12))
        frames = cut[np.arange(rng.random(), len(cut) - 1, tempo).astype(int)][: MAX_STEPS * FRAMES_PER_STEP]
        if len(frames) < FRAMES_PER_STEP:
            continue
        heard, gated = distortions.new_room(bands[frames], places[frames], rng)
        inputs = steps_of(heard, speech.voiced[frames])
        distortions.mask(inputs, rng)
        owners = np.where(gated, -1, places[frames])[1::FRAMES_PER_STEP][: len(inputs)]
        starts = np.flatnonzero(np.diff(owners, prepend=-2))
        lengths = np.diff(starts, append=len(owners))
        elapsed = np.arange(len(owners)) - np.repeat(starts, lengths) + 0.5
        thirds = np.where(owners < 0, 1, STATES * elapsed // np.repeat(lengths, lengths))
        states = (units[owners] * STATES + thirds).astype(np.int32)
        yield Piece(alignment.transcript.language, inputs, units[owners[starts]], lengths, states, frames)


def _cuts(words: Ints, rng: np.random.Generator) -> Iterator[Ints]:
    """Rows of frame numbers, from each frame's word."""
    count = int(words.max()) + 1
    spoken, quiet = np.flatnonzero(words != NO_LABEL), np.flatnonzero(words == NO_LABEL).astype(np.int32)
    starts = spoken[np.searchsorted(words[spoken], np.arange(count))]
    ends = spoken[np.searchsorted(words[spoken], np.arange(count), "right") - 1] + 1

    def pause(longest: int) -> Ints:
        return quiet[rng.integers(len(quiet) + 1) :][: rng.integers(longest + 1)]

    def run(first: int, last: int, margin: int) -> Ints:
        """A real pause beside the words comes along, since it holds their onset and decay."""
        before = max(ends[first - 1] if first else 0, starts[first] - margin)
        after = min(starts[last + 1] if last + 1 < count else len(words), ends[last] + margin)
        return np.arange(before, after, dtype=np.int32)

    order, shuffled = np.arange(count), rng.random() < _SHUFFLED_SHARE
    if shuffled:
        # Long words are the stressed ones, which are most like words said alone.
        odds = (ends - starts) ** 1.5
        order = rng.choice(count, count // 2 + 1, p=odds / odds.sum())
    while len(order):
        chosen, order = np.split(order, [_WORDS[rng.integers(len(_WORDS))]])
        if shuffled:
            longest = rng.choice([4, 16, 30])
            rows = [row for word in chosen for row in (pause(longest), run(word, word, 8))]
        else:
            rows = [run(chosen[0], chosen[-1], _MARGIN_FRAMES)]
        margin = rng.choice([0, 8, 20])
        yield np.concatenate([pause(margin), *rows, pause(margin)])
