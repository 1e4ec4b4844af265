"""Ways to describe audio."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

import grpc

from voxgate.client.errors import ApiError
from voxgate.v1 import audio_pb2
from voxgate.v1.audio_pb2 import Audio, AudioFormat

Recording = bytes | str | PathLike[str] | Audio
"""A file's bytes, a file's path, or what `recording` returns."""

MAX_AUDIO_BYTES = 64 * 2**20

WEBM = AudioFormat(encoding=audio_pb2.ENCODING_WEBM_OPUS)
"""The chunks of a browser's MediaRecorder."""


def pcm16(sample_rate: int, channels: int = 1, channel: int = 0) -> AudioFormat:
    """Signed 16-bit little-endian samples. `channel` 1 or 2 picks one side of a stereo call."""
    encoding = audio_pb2.ENCODING_PCM_S16LE
    return AudioFormat(encoding=encoding, sample_rate=sample_rate, channels=channels, channel=channel)


def mulaw(sample_rate: int = 8000) -> AudioFormat:
    return AudioFormat(encoding=audio_pb2.ENCODING_MULAW, sample_rate=sample_rate)


def alaw(sample_rate: int = 8000) -> AudioFormat:
    return AudioFormat(encoding=audio_pb2.ENCODING_ALAW, sample_rate=sample_rate)


def recording(source: Recording, format: AudioFormat | None = None, *, channel: int = 0) -> Audio:
    """A file, or with `format` samples that have no header. `channel` 1 or 2 picks one side of a call."""
    if isinstance(source, Audio):
        return source
    if not isinstance(source, bytes):
        with Path(source).open("rb") as file:
            source = file.read(MAX_AUDIO_BYTES + 1)
    audio = Audio(content=source, format=format)
    audio.format.channel = channel or audio.format.channel
    return audio


def recordings(sources: Iterable[Recording]) -> list[Audio]:
    """All the audio of one call. Past the limit, gRPC would refuse it with no reason given."""
    found, size = [], 0
    for source in sources:
        found.append(recording(source))
        if (size := size + len(found[-1].content)) > MAX_AUDIO_BYTES:
            message = f"The audio is larger than {MAX_AUDIO_BYTES >> 20} MiB."
            raise ApiError(grpc.StatusCode.INVALID_ARGUMENT, "AUDIO_OVER_LIMIT", message)
    return found
