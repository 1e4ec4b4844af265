"""The paper's Gaussian-mixture HMMs, trained from transcripts alone. They find where each unit lies."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from rich.progress import track

from voxgate.keyword.hmm.graph import ENTRY, NO_LABEL, STATES, Ints, one_state
from voxgate.keyword.hmm.viterbi import Path, Search
from voxgate.lab.hmm.transcripts import Transcript
from voxgate.models.gmm import Gmm, expand
from voxgate.runtime.speech import Floats, Speech

# For each round of Viterbi training: the most components that a state may have, and the examples drawn.
_ROUNDS = [(1, 200)] * 6 + [(2, 300)] * 3 + [(4, 400)] * 3 + [(8, 700)] * 3
_COMPONENTS = _ROUNDS[-1][0]
_FRAMES_PER_COMPONENT = 50
_MIN_FRAMES = 10
_VARIANCE_FLOOR = 0.05
_ACOUSTIC_SCALE = np.float32(0.3)
_STAY, _LEAVE = np.log(0.65), np.log(0.35)
_MAX_FRAMES = 6000
# With more of its units at their shortest, an example has lost speech or has the wrong text.
_MAX_SQUEEZED_SHARE = 0.45


@dataclass(frozen=True)
class Alignment:
    """An example as a row of units. Pauses have NO_LABEL for a word."""

    transcript: Transcript
    units: Ints
    words: Ints
    edges: Ints
    """The frame at which each unit starts, then the last one's end."""


class GaussianHmms:
    """One language's models: three states in a row for each unit, and one for silence."""

    def __init__(self, tied: Ints, silence: int, frames: Floats) -> None:
        """Every state starts as the one Gaussian of all `frames`."""
        self._tied = tied
        variances = np.maximum(frames.var(axis=0), 1e-4)
        self._floor = _VARIANCE_FLOOR * variances
        flat = Gmm.of(np.ones(1), frames.mean(axis=0)[None], variances[None])
        self._mixtures = [flat] * (len(tied) * STATES)
        self._size = 1
        self._coefficients = np.tile(flat.coefficients, (_COMPONENTS, len(self._mixtures), 1))
        self._transitions = np.full((len(tied), STATES + 1, STATES + 1), -np.inf, np.float32)
        self._transitions[:, ENTRY, 0] = 0
        for state in range(STATES):
            self._transitions[:, state + 1, state : state + 2] = _STAY, _LEAVE
        self._transitions[silence] = one_state(np.log(0.9), np.log(0.1))

    def align(self, transcript: Transcript, frames: Floats) -> Path | None:
        if len(frames) > _MAX_FRAMES:
            return None
        graph, end = transcript.graph(self._tied)
        units, graph.edges[:, 2] = np.unique(graph.edges[:, 2], return_inverse=True)
        states = (units[:, None] * STATES + np.arange(STATES)).ravel()
        # The best component stands for the sum, which moves no boundary and spares every exponential.
        joint = expand(frames) @ self._coefficients[: self._size, states].transpose(0, 2, 1)
        emissions = joint.max(axis=0).reshape(len(frames), -1, STATES) * _ACOUSTIC_SCALE
        path = Search(graph, emissions, self._transitions[units]).path(end)
        if path:
            path.units[:] = units[path.units]
        return path

    def update(self, frames: Floats, states: Ints, components: int) -> None:
        """Refits each state to the frames given to it, with as many components as they support."""
        self._size = components
        for state in np.flatnonzero(np.bincount(states) >= _MIN_FRAMES):
            expanded, mixture = expand(frames[states == state]), self._mixtures[state]
            size = len(mixture.weights)
            if (more := min(components, len(expanded) // _FRAMES_PER_COMPONENT) - size) > 0:
                mixture = mixture.split(min(more, size))
            for _ in range(3):
                mixture = mixture.maximise(mixture.statistics(expanded), self._floor)
            self._mixtures[state] = mixture
            self._coefficients[:, state] = mixture.coefficients[np.arange(_COMPONENTS) % len(mixture.weights)]


def align_all(transcripts: Sequence[Transcript], tied: Ints, rng: np.random.Generator) -> list[Alignment]:
    """Transcripts of one language. Those that do not fit their audio are left out."""
    hmms = train_gaussians(transcripts, tied, rng)
    alignments = []
    for transcript in track(transcripts, f"HMM alignment ({transcripts[0].language})"):
        if path := hmms.align(transcript, mean_subtracted(transcript.example.speech())):
            starts = np.flatnonzero(path.entered)
            edges, words = np.append(starts, len(path.units)).astype(np.int32), path.labels[starts]
            if np.mean(np.diff(edges)[words != NO_LABEL] == STATES) <= _MAX_SQUEEZED_SHARE:
                alignments.append(Alignment(transcript, path.units[starts], words, edges))
    return alignments


def train_gaussians(transcripts: Sequence[Transcript], tied: Ints, rng: np.random.Generator) -> GaussianHmms:
    # Boundaries are first found where they are easiest to hear.
    easy = [each for each in transcripts if each.example.condition in ("clean", "speed")] or transcripts

    def draw(source: Sequence[Transcript], count: int) -> list[Transcript]:
        return [source[index] for index in rng.permutation(len(source))[:count]]

    frames, states = [], []
    for transcript in draw(easy, _ROUNDS[-1][1]):
        speech = transcript.example.speech()
        frames.append(mean_subtracted(speech)[:_MAX_FRAMES])
        states.append(_evenly(transcript, speech, tied)[:_MAX_FRAMES])
    hmms = GaussianHmms(tied, transcripts[0].silence, np.concatenate(frames))
    hmms.update(np.concatenate(frames), np.concatenate(states), 1)
    for components, count in track(_ROUNDS, f"HMM flat start ({transcripts[0].language})"):
        frames, states = [], []
        for transcript in draw(easy if components <= 2 else transcripts, count):
            cepstra = mean_subtracted(transcript.example.speech())
            if path := hmms.align(transcript, cepstra):
                frames.append(cepstra)
                states.append(path.units * STATES + path.states)
        if frames:
            hmms.update(np.concatenate(frames), np.concatenate(states), components)
    return hmms


def mean_subtracted(speech: Speech) -> Floats:
    cepstra: Floats = speech.mfcc - speech.mfcc[speech.voiced].mean(axis=0)
    return cepstra


def _evenly(transcript: Transcript, speech: Speech, tied: Ints) -> Ints:
    """The first guess at each frame's state: the voiced frames in equal shares, and silence for the rest."""
    units = tied[[unit for ways in transcript.words for unit in ways[0]]]
    chain = (units[:, None] * STATES + np.arange(STATES)).ravel()
    states = np.full(len(speech), transcript.silence * STATES + 1, np.int32)
    voiced = int(speech.voiced.sum())
    states[speech.voiced] = chain[np.arange(voiced) * len(chain) // voiced]
    return states
