"""Silero's voice activity network (github.com/snakers4/silero-vad, MIT), from its makers' weights.

It departs from their ONNX file in form only, for speed: the spectrum is an FFT, each convolution,
which sees four frames at most, is one matrix product over all windows, and tanh is a fraction.
"""

from functools import cache
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file
from scipy import fft

from voxgate.runtime.compiling import compiled
from voxgate.runtime.speech import Floats

WINDOW, LOOKBACK, STATE = 512, 64, 128
# Importing the package would import torch.
FILES = Path(str(distribution("silero-vad").locate_file("silero_vad/data")))

_HANN = np.hanning(257)[:-1].astype(np.float32)
_FRAMES, _FRAME, _HOP = 4, 256, 128

Layer = tuple[Floats, Floats]
"""A matrix of (inputs, outputs), and its bias."""


class Silero:
    def __init__(self) -> None:
        weights = load_file(FILES / "silero_vad_16k.safetensors")
        first = weights["conv1.weight"].transpose(1, 2, 0)
        self._first = first.reshape(len(first), -1).copy(), weights["conv1.bias"]
        self._layers = tuple(
            _as_matrix(weights[f"conv{number}.weight"], weights[f"conv{number}.bias"], frames, stride)
            for number, frames, stride in ((2, 4, 2), (3, 2, 2), (4, 1, 1))
        )
        bias = weights["lstm_cell.bias_ih"] + weights["lstm_cell.bias_hh"]
        self._gates = weights["lstm_cell.weight_ih"].T.copy(), bias
        self._recurrent = weights["lstm_cell.weight_hh"]
        self._output = weights["final_conv.weight"].ravel(), weights["final_conv.bias"]

    def probabilities(self, windows: Floats, state: Floats, fresh: np.ndarray) -> Floats:
        """(time, 576) -> (time,). `state` is (2, 128) and is updated; it is cleared where `fresh` is true."""
        encoded = _encode(np.abs(fft.rfft(_frames(windows))), self._first, self._layers, self._gates)
        probabilities: Floats = _lstm(encoded, self._recurrent, self._output, state, fresh)
        return probabilities


silero = cache(Silero)


def _as_matrix(kernel: Floats, bias: Floats, frames: int, stride: int) -> tuple[Floats, Floats]:
    """A zero-padded convolution of width 3, as a map from (frames * inputs) to (steps * outputs)."""
    outputs, inputs, _ = kernel.shape
    starts = range(0, frames, stride)
    padded = np.zeros((frames + 2, inputs, len(starts), outputs), np.float32)
    for step, start in enumerate(starts):
        padded[start : start + 3, :, step] = kernel.T
    return padded[1:-1].reshape(frames * inputs, -1).copy(), np.tile(bias, len(starts))


@compiled
def _frames(windows: Floats) -> Floats:
    """(time, 576) -> (4 * time, 256). The last frame reaches into the window's mirror image."""
    frames = np.empty((len(windows) * _FRAMES, _FRAME), np.float32)
    for row in range(len(frames)):
        frame, samples = frames[row], windows[row // _FRAMES, row % _FRAMES * _HOP :]
        for index in range(min(len(samples), _FRAME)):
            frame[index] = samples[index] * _HANN[index]
        for index in range(len(samples), _FRAME):
            frame[index] = samples[2 * (len(samples) - 1) - index] * _HANN[index]
    return frames


@compiled
def _encode(spectra: Floats, first: Layer, layers: tuple[Layer, ...], gates: Layer) -> Floats:
    """(4 * time, 129) -> (time, 512): the convolutions, and their share of the LSTM's gates."""
    taps, width = spectra @ first[0], len(first[1])
    x = np.zeros((len(spectra), width), np.float32)
    for row in range(len(x)):
        for tap in range(3):
            if 0 <= row % _FRAMES + tap - 1 < _FRAMES:
                total, term = x[row], taps[row + tap - 1, tap * width :]
                for unit in range(width):
                    total[unit] += term[unit]
    x = _rectified(x, first[1]).reshape(-1, _FRAMES * width)
    for matrix, bias in layers:
        x = _rectified(x @ matrix, bias)
    return x @ gates[0] + gates[1]


@compiled
def _rectified(rows: Floats, bias: Floats) -> Floats:
    for row in range(len(rows)):
        for unit in range(len(bias)):
            rows[row, unit] = max(rows[row, unit] + bias[unit], np.float32(0))
    return rows


@compiled
def _lstm(gates: Floats, recurrent: Floats, output: Layer, state: Floats, fresh: np.ndarray) -> Floats:
    hidden, cell = state[0], state[1]
    probabilities = np.empty(len(gates), np.float32)
    for time in range(len(gates)):
        if fresh[time]:
            state[:] = 0
        row = gates[time] + recurrent @ hidden
        for unit in range(STATE):
            admitted = _sigmoid(row[unit]) * _tanh(row[2 * STATE + unit])
            cell[unit] = _sigmoid(row[STATE + unit]) * cell[unit] + admitted
        for unit in range(STATE):
            hidden[unit] = _sigmoid(row[3 * STATE + unit]) * _tanh(cell[unit])
        probabilities[time] = _sigmoid(np.maximum(hidden, np.float32(0)) @ output[0] + output[1][0])
    return probabilities


@compiled
def _sigmoid(x: np.float32) -> np.float32:
    half = np.float32(0.5)
    return half + half * _tanh(half * x)


@compiled
def _tanh(x: np.float32) -> np.float32:
    """Lambert's continued fraction, within 1e-5. Unlike the C library's, it runs on many values at once."""
    x = min(max(x, np.float32(-6.29)), np.float32(6.29))
    above, below = np.float32(17), np.float32(1)
    for odd in range(15, 0, -2):
        above, below = np.float32(odd) * above + x * x * below, above
    return x * below / above
