from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest

from voxgate.runtime.speech import Speech
from voxgate.speaker.embedding import pieces_of, unit
from voxgate.speaker.mixture import likeness_of_halves
from voxgate.speaker.repetition import repeated_share


def speech_of(fbank, recording=None):
    frames = len(fbank)
    nothing = SimpleNamespace()
    recording = np.zeros(frames, np.uint8) if recording is None else recording
    return Speech(
        np.ones(frames, bool), recording, nothing, fbank.astype(np.float32), nothing, nothing, nothing
    )


@pytest.mark.parametrize("seed", range(20))
def test_pieces_cover_the_speech_once_and_none_is_tiny(seed):
    rng = np.random.default_rng(seed)
    recording = np.repeat(np.arange(12, dtype=np.uint8), rng.integers(20, rng.integers(50, 900), 12))
    pieces = pieces_of(speech_of(np.zeros((len(recording), 80)), recording))
    assert (pieces[0].start, pieces[-1].end) == (0, len(recording))
    assert all(a.end == b.start for a, b in pairwise(pieces))
    assert all(180 <= end - start <= 400 for start, end in pieces)


@pytest.mark.parametrize("noise", [0.3, 1.0])
@pytest.mark.parametrize("strangers", [1, 5])
def test_likeness_tells_a_second_voice_from_noise(noise, strangers):
    rng = np.random.default_rng(0)
    voices, scatter = rng.normal(size=(2, 192)), noise * rng.normal(size=(10, 192))
    second = rng.permutation(10) < strangers
    assert likeness_of_halves(unit(voices[0] + scatter)) > 0.85
    assert likeness_of_halves(unit(voices[second.astype(int)] + scatter)) < 0.25


@pytest.mark.parametrize(("times", "share"), [(1, 0), (2, 0.5), (5, 0.8)])
def test_the_repeated_share(times, share):
    clip = np.random.default_rng(0).normal(size=(500, 80))
    assert repeated_share(speech_of(np.tile(clip, (times, 1)))) == pytest.approx(share, abs=0.04)


def test_speech_shorter_than_a_window_repeats_nothing():
    assert repeated_share(speech_of(np.ones((10, 80)))) == 0
