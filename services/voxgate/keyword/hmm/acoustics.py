"""Scores every state at every step of a reply, against the filler: the best free run of units."""

from dataclasses import dataclass
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from voxgate.keyword.hmm.features import FRAMES_PER_STEP, INPUTS, bands_of, steps_of
from voxgate.keyword.hmm.graph import START, STATES, free_loop, one_state
from voxgate.keyword.hmm.lexicon import LANGUAGES, Lexicon
from voxgate.keyword.hmm.viterbi import Search
from voxgate.models.bundle import Bundle
from voxgate.models.onnx import open_network
from voxgate.runtime.speech import Floats, Speech

PART = "hmm"

# What each step costs in the filler. Without it the filler, which fits anything, would take everything.
FILLER_PENALTY = 2.0
# Steps on each side that the network hears.
_REACH = 12


@dataclass(frozen=True)
class Acoustics:
    """A reply in steps of 30 ms. It is computed once, and every search reads it."""

    language: str
    scores: Floats
    """(steps, units, 3): as the network gave them."""
    emissions: Floats
    """(steps, units + 2, 3): log-likelihood ratios against the free loop. The last two are fillers."""
    posteriors: Floats
    """(steps, units + 2): each unit's log-probability among those of its language, ignoring the sequence."""
    speaking: NDArray[np.bool_]
    """(steps,): where the free loop hears something other than silence."""


class AcousticModel:
    def __init__(self, bundle: Bundle, lexicon: Lexicon) -> None:
        arrays = bundle.arrays(PART)
        self.languages: tuple[str, ...] = tuple(arrays["languages"].tolist())
        """Those that the training corpus had."""
        self.tied: list[int] = arrays["tied"].tolist()
        # Both fillers score as the free loop does; only the first pays the penalty.
        self.filler, self.free_filler = len(self.tied), len(self.tied) + 1
        fillers = [one_state(-FILLER_PENALTY, -FILLER_PENALTY), one_state(0, 0)]
        self.transitions: Floats = np.concatenate([arrays["transitions"], fillers])
        self._network = open_network(arrays["network"].tobytes())
        self._units = {language: lexicon.units_of(language) for language in LANGUAGES}
        self._loops = {name: free_loop(arrays["pairs"], self._units[name]) for name in self.languages}

    def score(self, speech: Speech, first: int = 0) -> Floats:
        """(steps, units, 3) from step `first`: log-likelihoods, up to a constant a step and language."""
        if len(speech) // FRAMES_PER_STEP <= first:
            return np.empty((0, self.filler, STATES), np.float32)
        start = max(first - _REACH, 0)
        return self._run(steps_of(bands_of(speech.fbank), speech.voiced)[start:])[first - start :]

    def warm_up(self) -> Floats:
        """Scores a made-up second."""
        return self._run(np.zeros((33, INPUTS), np.float32))

    def weigh(self, scores: Floats, language: str, mixed: bool = False) -> Acoustics:
        """Unless `mixed`, the other language's units can never be taken, which spares their loop."""
        emissions = np.full((len(scores), len(self.transitions), STATES), -np.inf, np.float32)
        emissions[:, self.filler :] = 0
        posteriors = np.zeros(emissions.shape[:2], np.float32)
        speaking = np.ones(len(scores), np.bool_)
        # Each language is measured against its own loop, so one text may mix them.
        for name, loop in self._loops.items():
            if (mixed or name == language) and (path := Search(loop, scores, self.transitions).path(START)):
                own = slice(self._units[name].start, self._units[name].stop)
                emissions[:, own] = scores[:, own] - path.gains[:, None, None]
                posteriors[:, own] = _posteriors(scores[:, own])
                if name == language:
                    speaking = path.units != own.start
        return Acoustics(language, scores, emissions, posteriors, speaking)

    def _run(self, steps: Floats) -> Floats:
        scores: Floats = self._network.run(None, {"input": steps})[0].reshape(len(steps), -1, STATES)
        return scores


def _posteriors(scores: Floats) -> Floats:
    best = reduce(np.maximum, scores.transpose(2, 0, 1))
    best -= best.max(axis=1, keepdims=True)
    posteriors: Floats = best - np.log(np.exp(best).sum(axis=1, keepdims=True))
    return posteriors
