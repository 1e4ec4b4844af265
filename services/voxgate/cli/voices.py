"""Synthetic voices for the demo, from Piper (huggingface.co/rhasspy/piper-voices)."""

import io
import wave
from functools import cache
from typing import TYPE_CHECKING, Literal

import numpy as np

from voxgate.models.catalog import Checkpoint, hugging_face
from voxgate.models.download import fetch
from voxgate.runtime.errors import SetupError
from voxgate.runtime.settings import ModelSettings
from voxgate.runtime.speech import Floats

if TYPE_CHECKING:
    from piper import PiperVoice

Voice = Literal["ljspeech", "john"]

_REVISION = "787e2bde51f316fdd6727dbe37b765f37c766413"
_CHECKSUMS = {
    "ljspeech": {
        "onnx": "6f52a751e2349abe7a76735eb09dc1875298c77ea2342ffd2fef79ff81b87f22",
        "onnx.json": "141d612cc0a95ed7efc1ca936b845c2364967f2e9217c5dbfcf69fc4d6c65860",
    },
    "john": {
        "onnx": "789c6c875726e627ddee93d51d8727859abe9c091c3d141591f4b83c2072e988",
        "onnx.json": "af60f177b6b550f3d7a302720c0fb89e7f94a82b5dca464775ef63b1c69ba09a",
    },
}


def speak(text: str, voice: Voice) -> tuple[Floats, int]:
    """Samples and their rate. The same text always sounds the same."""
    piper = _load(voice)
    from piper import SynthesisConfig

    steady = SynthesisConfig(noise_scale=0, noise_w_scale=0, length_scale=1.1, volume=0.7)
    rate: int = piper.config.sample_rate
    sentences = [np.pad(chunk.audio_float_array, rate // 8) for chunk in piper.synthesize(text, steady)]
    return np.concatenate(sentences), rate


def speak_wav(text: str, voice: Voice) -> bytes:
    samples, rate = speak(text, voice)
    file = io.BytesIO()
    with wave.open(file, "wb") as wav:
        wav.setparams((1, 2, rate, 0, "NONE", ""))
        wav.writeframes((samples * 32767).astype("<i2").tobytes())
    return file.getvalue()


@cache
def _load(voice: Voice) -> "PiperVoice":
    try:
        from piper import PiperVoice
    except ImportError as error:
        raise SetupError("The demo's voices need the `demo` extra: pip install '.[demo]'") from error
    stem = f"en/en_US/{voice}/medium/en_US-{voice}-medium"
    files = tuple(
        hugging_face("rhasspy/piper-voices", _REVISION, f"{stem}.{ending}", sha256)
        for ending, sha256 in _CHECKSUMS[voice].items()
    )
    return PiperVoice.load(fetch(Checkpoint("piper", files), ModelSettings().models_dir) / files[0].filename)
