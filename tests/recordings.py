"""Test audio, made at run time from the shared recordings."""

import io
import random
from functools import cache

import av
import numpy as np
import soundfile

from voxgate.lab.corpus import read_utterances

RATE = 8000


def wav(samples, rate=RATE, subtype="PCM_16", format="WAV"):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, subtype, format=format)
    return file.getvalue()


def pcm(samples):
    return (np.clip(samples, -1, 1) * 32767).astype("<i2").tobytes()


def encoded(samples, rate, container, codec, **options):
    file = io.BytesIO()
    with av.open(file, "w", container, options) as output:
        stream = output.add_stream(codec, rate, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.asarray(samples, np.float32)[None], "flt", "mono")
        frame.sample_rate, frame.pts = rate, 0
        output.mux([*stream.encode(frame), *stream.encode(None)])
    return file.getvalue()


def chunks(data, size=320):
    return [data[start : start + size] for start in range(0, len(data), size)]


def silence(seconds, rate=RATE):
    return np.zeros(int(seconds * rate), np.float32)


class DigitSpeaker:
    """A real person at 8 kHz who can say any digits. Enrolment and replies share no take."""

    def __init__(self, dev, name):
        self.folder, self.name = dev / "digits", name

    def enrollment(self):
        orders = [random.Random(take).sample("0123456789", 10) for take in range(6)]
        return [wav(self._join((digit, take) for digit in order)) for take, order in enumerate(orders)]

    def say(self, digits):
        takes = random.Random(digits)
        return self._join((digit, takes.randrange(6, 20)) for digit in digits)

    def reply(self, *texts, pause=0.5):
        return np.concatenate([part for text in texts if text for part in (self.say(text), silence(pause))])

    def _join(self, takes):
        return np.concatenate(
            [_take(self.folder / f"{digit}_{self.name}_{take}.flac") for digit, take in takes]
        )


@cache
def _take(path):
    return np.pad(soundfile.read(path, dtype="float32")[0], 480)


def reader(dev, speaker, role, corpus="read"):
    """One speaker's utterances in a role."""
    return [u for u in _utterances(dev / corpus) if u.speaker == speaker and u.role == role]


_utterances = cache(read_utterances)
