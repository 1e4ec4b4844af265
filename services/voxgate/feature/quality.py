"""Whether audio can be judged at all, and the measures that calibration needs."""

import numpy as np
from numpy.typing import NDArray

from voxgate.runtime.limits import MIN_SPEECH_SECONDS
from voxgate.runtime.speech import FRAME_RATE, Floats, Problem, Quality, Speech, level_db

MIN_SNR_DB = 3.0
MAX_CLIPPED_SHARE = 0.1
# Saws, clocks and animals can pass for speech, but seldom clearly.
MIN_CLEAR_SHARE = 1 / 3
# Less than this is a click or a cough that the voice detector took for speech.
_BLIP_SECONDS = 0.1
_DIGITAL_SILENCE_DB = -110
# Filter banks of about 0.5 to 3 kHz and 4.5 to 7 kHz.
_TELEPHONE_BAND, _ABOVE_TELEPHONE = slice(16, 52), slice(64, 76)
_NARROWBAND_DB = -35


class QualityMeter:
    """The quality of all the speech that it has been given."""

    def __init__(self) -> None:
        self._power: Floats = np.zeros(0, np.float32)
        self._voiced: NDArray[np.bool_] = np.zeros(0, np.bool_)
        self._spectrum = np.full(80, 1e-12)
        self._clear = self._clipped = self._samples = 0

    def add(self, speech: Speech, clear: NDArray[np.bool_], clipped: NDArray[np.bool_]) -> None:
        """`clear` marks the frames that are surely speech, and `clipped` the samples at full scale."""
        self._power = np.concatenate([self._power, speech.power])
        self._voiced = np.concatenate([self._voiced, speech.voiced])
        self._spectrum += np.exp(speech.fbank[speech.voiced]).sum(axis=0)
        self._clear += int(np.count_nonzero(clear))
        self._clipped += int(np.count_nonzero(clipped))
        self._samples += len(clipped)

    def read(self) -> Quality:
        seconds = int(self._voiced.sum()) / FRAME_RATE
        audible = self._power[self._power > _DIGITAL_SILENCE_DB]
        if seconds < _BLIP_SECONDS or not len(audible):
            return Quality(seconds, 0.0, 0.0, False, Problem.NO_SPEECH)
        speech_db = level_db(self._power[self._voiced])
        # The quietest frames, in the margins and between syllables, hold the background alone.
        snr_db = float(speech_db - np.sort(audible)[len(audible) // 20])
        clipped = self._clipped / max(self._samples, 1)
        above = self._spectrum[_ABOVE_TELEPHONE].mean() / self._spectrum[_TELEPHONE_BAND].mean()
        narrowband = bool(10 * np.log10(above) < _NARROWBAND_DB)
        return Quality(
            seconds, snr_db, clipped, narrowband, _problem(seconds, self._clear / FRAME_RATE, snr_db, clipped)
        )


def _problem(seconds: float, clear_seconds: float, snr_db: float, clipped: float) -> Problem | None:
    if clipped > MAX_CLIPPED_SHARE:
        return Problem.CLIPPED
    if seconds < MIN_SPEECH_SECONDS:
        return Problem.TOO_SHORT
    if clear_seconds < seconds * MIN_CLEAR_SHARE:
        return Problem.TOO_NOISY if clear_seconds >= MIN_SPEECH_SECONDS else Problem.NO_SPEECH
    return None if snr_db >= MIN_SNR_DB else Problem.TOO_NOISY
