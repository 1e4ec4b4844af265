"""Each feature against an independent reference."""

import kaldi_native_fbank as kaldi
import numpy as np
import pytest
from scipy import signal

from voxgate.feature.front_end import BLOCK, CONTEXT, HOP, FrontEnd


def sound(seed, blocks=25):
    rng = np.random.default_rng(seed)
    noise = signal.lfilter([1], [1, -0.8], rng.normal(0, 0.02, blocks * BLOCK + 2 * CONTEXT))
    return (noise * (1.2 + np.sin(np.arange(len(noise)) / 900))).astype(np.float32)


def describe(samples):
    frames = (len(samples) - 2 * CONTEXT) // HOP
    return FrontEnd(cepstra=True).describe(samples, np.ones(frames, bool), 0)


def kaldi_frames(computer, samples, count):
    computer.accept_waveform(16000, (samples * 32768).tolist())
    return np.array([computer.get_frame(index) for index in range(count)])


@pytest.mark.parametrize("seed", range(3))
def test_filter_banks_match_kaldi(seed):
    samples, options = sound(seed), kaldi.FbankOptions()
    options.frame_opts.dither, options.mel_opts.num_bins = 0, 80
    expected = kaldi_frames(kaldi.OnlineFbank(options), samples[CONTEXT - 200 :], 100)
    np.testing.assert_allclose(describe(samples).fbank, expected, atol=2e-3)


@pytest.mark.parametrize("seed", range(3))
def test_mfccs_match_kaldi(seed):
    samples, options = sound(seed), kaldi.MfccOptions()
    frame = options.frame_opts
    frame.dither, frame.frame_length_ms, frame.window_type, frame.remove_dc_offset = 0, 16, "hamming", False
    options.mel_opts.num_bins, options.num_ceps, options.cepstral_lifter, options.use_energy = (
        26,
        15,
        0,
        False,
    )
    statics = kaldi_frames(kaldi.OnlineMfcc(options), samples[CONTEXT - 128 :], 100)
    first = signal.savgol_filter(statics, 5, 1, deriv=1, axis=0)
    expected = np.hstack([statics, first, signal.savgol_filter(first, 5, 1, deriv=1, axis=0)])
    np.testing.assert_allclose(describe(samples).mfcc[4:-4], expected[4:-4], atol=0.02)


def test_mel_matches_whisper():
    from transformers import WhisperFeatureExtractor

    samples = sound(0)
    expected = WhisperFeatureExtractor()(samples, sampling_rate=16000).input_features[0].T * 4 - 4
    np.testing.assert_allclose(describe(samples).mel, expected[CONTEXT // HOP :][:100], atol=1e-3)


def test_gain_moves_c0_alone():
    loud, quiet = describe(sound(0)), describe(sound(0) / 10)
    np.testing.assert_allclose(quiet.mfcc[:, 1:], loud.mfcc[:, 1:], atol=0.01)
    np.testing.assert_allclose(quiet.cepstra[:, 1:], loud.cepstra[:, 1:], atol=0.01)
    assert loud.cepstra.shape == (125, 60)
