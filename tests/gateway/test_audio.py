"""Audio as it arrives, through the gateway."""

import shutil
import subprocess

import numpy as np
import pytest
import soxr

from tests.conftest import needs
from tests.gateway.site import USER, Tenant, refused
from tests.recordings import chunks, encoded, pcm, reader, wav
from voxgate.client import WEBM, Outcome, alaw, mulaw, pcm16, recording
from voxgate.feature.decoding import read_file
from voxgate.v1.authentication_pb2 import Decision, VerifyRequest

OWN, OTHER = "ls8555", "ls4992"


def speech_of(dev, speaker):
    samples, rate = read_file(reader(dev, speaker, "extra")[0].path)
    return soxr.resample(samples, rate, 16000)[:64000]


def amr(samples):
    needs(shutil.which("sox"), "needs sox to write AMR")
    command = ["sox", "-t", "wav", "-", "-r", "8000", "-C", "7", "-t", "amr-nb", "-"]
    return subprocess.run(command, input=wav(samples, 16000), capture_output=True, check=True).stdout


def files_of(samples):
    def at(rate):
        return soxr.resample(samples, 16000, rate)

    lengthless = bytearray(wav(samples, 16000))
    lengthless[4:8] = lengthless[40:44] = bytes(4)
    return {
        **{
            kind: wav(samples, 16000, kind)
            for kind in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE")
        },
        **{kind: wav(at(8000), 8000, kind) for kind in ("ULAW", "ALAW")},
        **{f"{rate} Hz": wav(at(rate), rate) for rate in (8000, 11025, 44100, 96000)},
        "extensible": wav(samples, 16000, "PCM_24", "WAVEX"),
        "no length": bytes(lengthless),
        "flac": wav(samples, 16000, format="FLAC"),
        "vorbis": wav(samples, 16000, "VORBIS", "OGG"),
        "mp3": encoded(at(44100), 44100, "mp3", "libmp3lame"),
        "opus": encoded(at(48000), 48000, "ogg", "libopus"),
        "webm": encoded(at(48000), 48000, "webm", "libopus"),
        "m4a": encoded(at(44100), 44100, "ipod", "aac"),
        "amr": amr(samples),
        "stereo": wav(np.stack([samples, samples], axis=1), 16000),
        "one silent channel": wav(np.stack([samples * 0, samples], axis=1), 16000),
        "quiet": wav(samples / 50, 16000),
        "offset": wav(samples / 2 + 0.3, 16000),
        "padded": wav(np.pad(samples, 160_000), 16000),
    }


@pytest.fixture(scope="module")
def reading(site, dev):
    tenant = Tenant(site, None)
    tenant.client.enroll(USER, *(u.path for u in reader(dev, OWN, "enroll")), consent=True)
    return tenant.client


def outcome(client, verify, *audio, **options):
    client.unlock(USER)
    return verify(USER, *audio, **options).outcome


@pytest.mark.parametrize(("speaker", "expected"), [(OWN, Outcome.ACCEPT), (OTHER, Outcome.REJECT)])
def test_every_format_decides_alike(reading, dev, speaker, expected, available):
    if expected == Outcome.ACCEPT:
        needs("campplus" in available.engines, "without CAM++, 8-bit and 11 kHz audio may be refused")
    samples = speech_of(dev, speaker)
    found = {name: outcome(reading, reading.verify, file) for name, file in files_of(samples).items()}
    narrow = soxr.resample(samples, 16000, 8000)
    streams = {
        "pcm stream": (pcm(samples), pcm16(16000)),
        "mu-law stream": (wav(narrow, 8000, "ULAW", "RAW"), mulaw()),
        "a-law stream": (wav(narrow, 8000, "ALAW", "RAW"), alaw()),
        "webm stream": (encoded(samples, 16000, "webm", "libopus", live="1"), WEBM),
    }
    for name, (data, form) in streams.items():
        found[name] = outcome(reading, reading.verify_stream, chunks(data, 1001), format=form)
    assert found == dict.fromkeys(found, expected)


def test_the_caller_picks_the_side_of_a_call(reading, dev):
    call = wav(np.stack([speech_of(dev, OTHER), speech_of(dev, OWN)], axis=1), 16000)
    outcomes = [outcome(reading, reading.verify, recording(call, channel=side)) for side in (1, 2)]
    assert outcomes == [Outcome.REJECT, Outcome.ACCEPT]


def test_no_noise_is_accepted_or_enrolled(reading, dev):
    clips = sorted((dev / "noise").iterdir())
    assert {outcome(reading, reading.verify, clip) for clip in clips} == {Outcome.INCONCLUSIVE}
    for audio in [clips, *([clip] for clip in clips)]:
        with refused("ENROLLMENT_AUDIO_UNUSABLE"):
            reading.enroll("noise", *audio, consent=True)


def test_limits(reading):
    hour = wav(np.zeros(3600 * 8000, np.int16), format="FLAC")
    for audio in ([hour], [bytes(40 * 2**20)] * 2):
        with refused("AUDIO_OVER_LIMIT"):
            reading.enroll("long", *audio, consent=True)
    unchecked = VerifyRequest(config={"user_id": USER}, audio={"content": bytes(64 * 2**20 + 1)})
    with refused("AUDIO_OVER_LIMIT"):
        reading.call(unchecked, Decision)
    with refused("INVALID_REQUEST"):
        reading.verify_stream(USER, [bytes(320)], format=pcm16(0))
