"""The one place where bytes become mono samples."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import BinaryIO, Protocol

import av
import numpy as np

from voxgate.runtime.errors import InvalidArgument, SetupError
from voxgate.runtime.limits import MAX_CHANNELS, MAX_SAMPLE_RATE, MIN_SAMPLE_RATE
from voxgate.runtime.speech import Floats, Seconds

# With no protocol allowed, FFmpeg can open no path or URL that an upload names.
_GUARDS = {
    "format_whitelist": "wav,flac,mp3,ogg,matroska,mov,amr",
    "protocol_whitelist": "none",
    "codec_whitelist": "pcm_u8,pcm_s16le,pcm_s24le,pcm_s32le,pcm_f32le,pcm_f64le,pcm_mulaw,pcm_alaw,"
    "gsm_ms,flac,mp3float,opus,vorbis,aac,alac,amrnb,amrwb",
}
# A file that was cut short, or joined to another, has a few. Players skip them.
_DAMAGED_PACKETS = 5
_FORMATS = "WAV, FLAC, MP3, Ogg, WebM, M4A or AMR"


class Decoder(Protocol):
    """Decodes one recording, whose bytes may be cut anywhere."""

    def feed(self, data: bytes, last: bool) -> tuple[Floats, int] | None:
        """The samples that these bytes complete and their rate, or None while no sample has come."""

    def close(self) -> None: ...


@dataclass
class Allowance:
    """The audio that one call may still decode."""

    limit: Seconds
    used: Seconds = 0

    def spend(self, seconds: Seconds) -> None:
        self.used += seconds
        # Codecs pad their last frame.
        if self.used > self.limit + 0.2:
            raise InvalidArgument("AUDIO_OVER_LIMIT", f"The audio is longer than {self.limit:g} s.")


class RawDecoder:
    """Samples with no header. `codec` is FFmpeg's name for their encoding."""

    def __init__(self, codec: str, rate: int, channels: int, channel: int, allowance: Allowance) -> None:
        _check_layout(rate, channels, channel)
        self._codec, self._rate, self._channels, self._channel = codec, rate, channels, channel
        self._dtype = np.dtype({"pcm_s16le": "<i2", "pcm_f32le": "<f4"}.get(codec, "u1"))
        self._allowance, self._unread = allowance, b""

    def feed(self, data: bytes, last: bool) -> tuple[Floats, int]:
        data = self._unread + data
        count = len(data) // (self._dtype.itemsize * self._channels)
        self._allowance.spend(count / self._rate)
        values = np.frombuffer(data, self._dtype, count * self._channels)
        self._unread = data[values.nbytes :]
        if self._dtype.kind == "u":
            values = _g711_table(self._codec)[values]
        samples = values if self._dtype.kind == "f" else values / np.float32(32768)
        return _mono(samples.reshape(count, self._channels).T, self._channel), self._rate

    def close(self) -> None:
        pass


class FileDecoder:
    """A whole file. It waits for the last byte, since M4A may keep its index at the end."""

    def __init__(self, channel: int, allowance: Allowance) -> None:
        self._channel, self._allowance, self._file = channel, allowance, io.BytesIO()

    def feed(self, data: bytes, last: bool) -> tuple[Floats, int] | None:
        self._file.write(data)
        if not last:
            return None
        if not self._file.tell():
            raise InvalidArgument("AUDIO_UNREADABLE", "The audio is empty.")
        self._file.seek(0)
        return joined(list(decode(self._file, self._channel, self._allowance)))

    def close(self) -> None:
        pass


def decode(
    file: BinaryIO, channel: int, allowance: Allowance, live_format: str | None = None
) -> Iterator[tuple[Floats, int]]:
    """Yields samples and their rate. With `live_format` it reads no further ahead than it must."""
    options = _GUARDS | ({"probesize": "32"} if live_format else {})
    try:
        with av.open(
            file, "r", live_format, container_options=options, metadata_errors="ignore"
        ) as container:
            if not container.streams.audio:
                raise InvalidArgument("AUDIO_UNREADABLE", "The file holds no audio.")
            codec = container.streams.audio[0].codec_context
            if codec is None or codec.name not in _GUARDS["codec_whitelist"].split(","):
                raise InvalidArgument("AUDIO_UNREADABLE", "The file's audio codec is not supported.")
            _check_layout(codec.sample_rate, codec.layout.nb_channels, channel)
            # A header's duration may be an estimate, so it is trusted only when far past the limit.
            if not live_format and (stated := (container.duration or 0) / av.time_base) > 4 * allowance.limit:
                allowance.spend(stated)
            resampler = av.AudioResampler("fltp", frame_size=None if live_format else 32768)
            for frame in _resampled(container.demux(audio=0), codec, resampler):
                _check_layout(frame.sample_rate, frame.layout.nb_channels, channel)
                allowance.spend(frame.samples / frame.sample_rate)
                yield _mono(frame.to_ndarray(), channel), frame.sample_rate
    except (av.FFmpegError, ValueError) as error:
        message = f"The audio is damaged, or is not {_FORMATS}. Samples with no header need an encoding."
        raise InvalidArgument("AUDIO_UNREADABLE", message) from error


def joined(pieces: list[tuple[Floats, int]]) -> tuple[Floats, int] | None:
    return (np.concatenate([samples for samples, _ in pieces]), pieces[0][1]) if pieces else None


def read_file(path: Path) -> tuple[Floats, int]:
    """The samples of a local file of up to two hours, and their rate."""
    try:
        decoded = FileDecoder(0, Allowance(7200)).feed(path.read_bytes(), last=True)
    except (InvalidArgument, OSError) as error:
        raise SetupError(f"{path}: {error}") from error
    return decoded or (np.zeros(0, np.float32), MIN_SAMPLE_RATE)


def _resampled(
    packets: "Iterator[av.Packet[av.AudioStream]]", codec: av.AudioCodecContext, resampler: av.AudioResampler
) -> Iterator[av.AudioFrame]:
    is_amr, damaged = codec.name.startswith("amr"), 0
    for packet in packets:
        try:
            # In a pause AMR sends packets of a few bytes for 20 ms of quiet, which FFmpeg cannot read.
            frames = [_quiet(codec.sample_rate)] if is_amr and 0 < packet.size <= 6 else packet.decode()
        except av.InvalidDataError:
            frames, damaged = [], damaged + 1
            if damaged > _DAMAGED_PACKETS:
                raise
        for frame in frames:
            yield from resampler.resample(frame)
    yield from resampler.resample(None)


def _quiet(rate: int) -> av.AudioFrame:
    frame = av.AudioFrame.from_ndarray(np.zeros((1, rate // 50), np.float32), "fltp", "mono")
    frame.sample_rate = rate
    return frame


def _check_layout(rate: int, channels: int, channel: int) -> None:
    if not MIN_SAMPLE_RATE <= rate <= MAX_SAMPLE_RATE:
        message = f"The sample rate is {rate} Hz; it must be {MIN_SAMPLE_RATE} to {MAX_SAMPLE_RATE}."
        raise InvalidArgument("AUDIO_OVER_LIMIT", message)
    if not 1 <= channels <= MAX_CHANNELS:
        raise InvalidArgument("AUDIO_OVER_LIMIT", f"The audio has {channels} channels; send mono or stereo.")
    if not 0 <= channel <= channels:
        raise InvalidArgument(
            "INVALID_REQUEST", f"Channel {channel} was asked for; the audio has {channels}."
        )


def _mono(planes: np.ndarray, channel: int) -> Floats:
    """(channels, time) -> (time,). `channel` counts from 1, and 0 mixes."""
    # Written so that NaN fails too.
    if not np.abs(planes).max(initial=0) <= 1000:
        raise InvalidArgument("AUDIO_UNREADABLE", "The audio's float samples are not numbers from -1 to 1.")
    mono: Floats = planes[channel - 1] if channel or len(planes) == 1 else planes.mean(axis=0)
    return mono


@cache
def _g711_table(codec: str) -> np.ndarray:
    context = av.AudioCodecContext.create(codec, "r")
    assert isinstance(context, av.AudioCodecContext)
    context.sample_rate, context.layout = 8000, "mono"
    (frame,) = context.decode(av.Packet(bytes(range(256))))
    return frame.to_ndarray().ravel().copy()
