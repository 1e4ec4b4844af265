"""Guesses how an English word that no dictionary has is said."""

import numpy as np

from voxgate.models.onnx import open_network
from voxgate.runtime.speech import Floats

ALPHABET = "abcdefghijklmnopqrstuvwxyz'"
# A letter yields up to this many units ("x" is K S). Unit 0, a silence, stands for none.
SOUNDS_PER_LETTER = 2

_MAX_GUESSES = 6
# In nats below the best guess.
_MAX_DOUBT = 3.0


class LetterToSound:
    """A small network over the letters, trained on CMUdict with connectionist temporal classification."""

    def __init__(self, network: bytes) -> None:
        self._network = open_network(network)

    def guess(self, word: str) -> tuple[tuple[int, ...], ...]:
        """The likeliest pronunciations, best first, by a beam search."""
        (scores,) = self._network.run(None, {"input": spell(word)})
        scores = scores.reshape(len(word) * SOUNDS_PER_LETTER, -1)
        beam: list[tuple[float, tuple[int, ...], int]] = [(0, (), 0)]
        for doubts in scores.max(axis=1, keepdims=True) - scores:
            options: dict[tuple[tuple[int, ...], int], float] = {}
            for unit in np.flatnonzero(doubts < _MAX_DOUBT).tolist():
                for doubt, units, last in beam:
                    key = (units if unit in (0, last) else (*units, unit), unit)
                    options[key] = min(options.get(key, _MAX_DOUBT), doubt + float(doubts[unit]))
            ranked = sorted((doubt, *key) for key, doubt in options.items() if doubt < _MAX_DOUBT)
            beam = ranked[: 2 * _MAX_GUESSES]
        return tuple(dict.fromkeys(units for _, units, _ in beam if units))[:_MAX_GUESSES]


def spell(word: str) -> Floats:
    """(letters, alphabet): one-hot rows."""
    return np.eye(len(ALPHABET), dtype=np.float32)[[ALPHABET.index(letter) for letter in word]]
