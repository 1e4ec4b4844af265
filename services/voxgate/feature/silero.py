"""Silero's voice activity network (github.com/snakers4/silero-vad, MIT), from its makers' weights.

It departs from their ONNX file in form only, for speed: the spectrum is an FFT, and each
convolution, which sees four frames at most, is one matrix product over all windows.
"""

from functools import cache
from importlib.metadata import distribution
from pathlib import Path

import numba
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from safetensors.numpy import load_file
from scipy import fft

from voxgate.runtime.speech import Floats

WINDOW, LOOKBACK, STATE = 512, 64, 128
# Importing the package would import torch.
FILES = Path(str(distribution("silero-vad").locate_file("silero_vad/data")))

_HANN = np.hanning(257)[:-1].astype(np.float32)
_FRAMES_AND_STRIDES = ((4, 1), (4, 2), (2, 2), (1, 1))


class Silero:
    def __init__(self) -> None:
        weights = load_file(FILES / "silero_vad_16k.safetensors")
        self._layers = [
            _as_matrix(weights[f"conv{number}.weight"], weights[f"conv{number}.bias"], *shape)
            for number, shape in enumerate(_FRAMES_AND_STRIDES, 1)
        ]
        self._input, self._recurrent = weights["lstm_cell.weight_ih"].T.copy(), weights["lstm_cell.weight_hh"]
        self._bias = weights["lstm_cell.bias_ih"] + weights["lstm_cell.bias_hh"]
        self._output, self._output_bias = weights["final_conv.weight"].ravel(), weights["final_conv.bias"]

    def probabilities(self, windows: Floats, state: Floats, fresh: np.ndarray) -> Floats:
        """(time, 576) -> (time,). `state` is (2, 128) and is updated; it is cleared where `fresh` is true."""
        mirrored = np.hstack([windows, windows[:, -2 : -2 - LOOKBACK : -1]])
        frames = sliding_window_view(mirrored, 256, axis=1)[:, ::128]
        x = np.abs(fft.rfft(frames * _HANN)).reshape(len(windows), -1)
        for matrix, bias in self._layers:
            x = np.maximum(x @ matrix + bias, 0)
        hidden = _lstm(x @ self._input + self._bias, self._recurrent, state, fresh)
        probabilities: Floats = (
            1 + np.tanh((np.maximum(hidden, 0) @ self._output + self._output_bias) / 2)
        ) / 2
        return probabilities


silero = cache(Silero)


def _as_matrix(kernel: Floats, bias: Floats, frames: int, stride: int) -> tuple[Floats, Floats]:
    """A zero-padded convolution of width 3, as a map from (frames * inputs) to (steps * outputs)."""
    outputs, inputs, _ = kernel.shape
    starts = range(0, frames, stride)
    padded = np.zeros((frames + 2, inputs, len(starts), outputs), np.float32)
    for step, start in enumerate(starts):
        padded[start : start + 3, :, step] = kernel.T
    return padded[1:-1].reshape(frames * inputs, -1), np.tile(bias, len(starts))


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")  # type: ignore[untyped-decorator]
def _lstm(gates: Floats, recurrent: Floats, state: Floats, fresh: np.ndarray) -> Floats:
    hidden, cell = state[0], state[1]
    outputs = np.empty((len(gates), STATE), np.float32)
    for time in range(len(gates)):
        if fresh[time]:
            state[:] = 0
        row = gates[time] + recurrent @ hidden
        for unit in range(STATE):
            admitted = _sigmoid(row[unit]) * _tanh(row[2 * STATE + unit])
            cell[unit] = _sigmoid(row[STATE + unit]) * cell[unit] + admitted
            hidden[unit] = _sigmoid(row[3 * STATE + unit]) * _tanh(cell[unit])
        outputs[time] = hidden
    return outputs


@numba.njit(inline="always")  # type: ignore[untyped-decorator]
def _sigmoid(x: np.float32) -> np.float32:
    return np.float32(1) / (np.float32(1) + np.float32(np.exp(min(-x, np.float32(60)))))


@numba.njit(inline="always")  # type: ignore[untyped-decorator]
def _tanh(x: np.float32) -> np.float32:
    """Several times quicker than the C library's."""
    return np.float32(np.float32(2) * _sigmoid(x + x) - np.float32(1))
