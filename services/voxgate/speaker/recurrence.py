"""Measures how far an enrolment is a few words said again and again, as a string of digits is.

Sounds recur in all speech, and chance matches grow with its length and fade with noise. Played
backwards it keeps all of that and loses only its words, so it shows what chance alone gives.
"""

import numpy as np

from voxgate.runtime.speech import FRAME_RATE, Floats, Speech
from voxgate.speaker.cepstra import ubm_frames

# About one word, read at every third frame.
_WINDOW, _STRIDE = 36, 3
_SAMPLES = 256
# Given minutes to search, most words of ordinary speech would recur too.
_REACH = 15 * FRAME_RATE
_CEPSTRA = 20
_TINY = 1e-4


def recurrence(speech: Speech) -> float:
    """How well a word's length of speech matches another, over how well it matches one played backwards.

    Sentences give about 1.1, and digits about 1.6.
    """
    frames = ubm_frames(speech, "narrow", paper_framing=False)[0][:, : 2 * _CEPSTRA]
    if len(frames) < 4 * _WINDOW:
        return 1.0
    forwards = frames - frames.mean(axis=0)
    # Slopes change sign with the direction of time.
    backwards = forwards[::-1] * np.repeat(np.array([1, -1], np.float32), _CEPSTRA)
    forwards, backwards = np.split(_whitened(np.vstack([forwards, backwards])), 2)
    starts = np.arange(len(frames) - _WINDOW + 1)
    sampled = np.linspace(0, starts[-1], _SAMPLES).astype(int)
    apart = np.abs(starts - sampled[:, None])
    allowed = (apart >= _WINDOW) & (apart <= _REACH)

    def likeness(other: Floats) -> Floats:
        """(samples, starts): the mean cosine between the frames of two windows."""
        offsets = range(0, _WINDOW, _STRIDE)
        sums = np.zeros(allowed.shape, np.float32)
        for offset in offsets:
            sums += forwards[sampled + offset] @ other[offset : offset + len(starts)].T
        sums /= len(offsets)
        return sums

    found, chance = (
        float(each.max(axis=1, where=allowed, initial=_TINY).mean())
        for each in (likeness(forwards), likeness(backwards)[:, ::-1])
    )
    return found / chance


def _whitened(frames: Floats) -> Floats:
    """Of length 1, with every direction counting alike whatever the voice and the channel."""
    variances, axes = np.linalg.eigh(frames.T @ frames / len(frames))
    white = frames @ (axes / np.sqrt(np.maximum(variances, _TINY)))
    return np.asarray(white / np.maximum(np.linalg.norm(white, axis=1, keepdims=True), _TINY), np.float32)
