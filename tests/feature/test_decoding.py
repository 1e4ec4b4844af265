import io
import socket
import threading
import tracemalloc

import numpy as np
import pytest
import soundfile

from tests.recordings import encoded, wav
from tests.servers import wait_until
from voxgate.feature.decoding import Allowance, FileDecoder, RawDecoder, joined
from voxgate.feature.webm import WebmDecoder
from voxgate.runtime.errors import InvalidArgument

TONE = (0.5 * np.sin(np.arange(24000) / 9)).astype(np.float32)


def decode(data, channel=0, seconds=60):
    return FileDecoder(channel, Allowance(seconds)).feed(data, last=True)


def in_pieces(decoder, data, seed):
    cuts = sorted(np.random.default_rng(seed).integers(len(data), size=60))
    pieces = [
        decoder.feed(data[a:b], last=False) for a, b in zip([0, *cuts], [*cuts, len(data)], strict=True)
    ]
    return joined([piece for piece in [*pieces, decoder.feed(b"", last=True)] if piece])[0]


def reason(data, **options):
    with pytest.raises(InvalidArgument) as caught:
        decode(data, **options)
    return caught.value.reason


@pytest.mark.parametrize(
    ("codec", "subtype"),
    [("pcm_s16le", "PCM_16"), ("pcm_f32le", "FLOAT"), ("pcm_mulaw", "ULAW"), ("pcm_alaw", "ALAW")],
)
def test_raw_samples_cut_at_any_byte_match_libsndfile(codec, subtype):
    data = wav(np.stack([TONE / 3, TONE], axis=1), 8000, subtype, "RAW")
    expected = soundfile.read(io.BytesIO(data), samplerate=8000, channels=2, subtype=subtype, format="RAW")[0]
    np.testing.assert_allclose(
        in_pieces(RawDecoder(codec, 8000, 2, 2, Allowance(9)), data, 0), expected[:, 1]
    )


@pytest.mark.parametrize("seed", range(5))
def test_webm_cut_at_any_byte_matches_the_file(seed):
    data = encoded(TONE, 8000, "webm", "libopus", live="1")
    np.testing.assert_array_equal(in_pieces(WebmDecoder(0, Allowance(9)), data, seed), decode(data)[0])


def test_webm_is_decoded_before_it_ends_and_leaves_no_thread():
    data, threads = encoded(TONE, 8000, "webm", "libopus", live="1"), threading.active_count()
    decoder = WebmDecoder(0, Allowance(9))
    samples, rate = decoder.feed(data[: len(data) // 2], last=False)
    assert len(samples) / rate > 1
    decoder.close()
    wait_until(lambda: threading.active_count() <= threads)


@pytest.mark.parametrize("length", [0, 0x7FFFFFFF, 0xFFFFFFFF])
def test_a_wav_written_to_a_pipe_has_no_true_length(length):
    data = bytearray(wav(TONE))
    data[4:8] = data[40:44] = length.to_bytes(4, "little")
    np.testing.assert_allclose(decode(bytes(data))[0], TONE, atol=1e-4)


def test_a_file_cut_short_gives_what_it_holds():
    for data in (wav(TONE), encoded(TONE, 8000, "mp3", "libmp3lame"), encoded(TONE, 8000, "webm", "libopus")):
        samples, rate = decode(data[: len(data) * 2 // 3 | 1])
        assert 1.5 < len(samples) / rate < 2.2


def test_joined_mp3s_and_a_flac_without_its_end_still_play():
    joined_mp3s, flac = 2 * encoded(TONE, 8000, "mp3", "libmp3lame"), wav(TONE, format="FLAC")
    assert len(decode(joined_mp3s)[0]) > 1.9 * len(TONE)
    assert len(decode(flac[:-333])[0]) > 0.8 * len(TONE)


def test_the_caller_picks_a_channel():
    call = wav(np.stack([TONE, -TONE], axis=1))
    np.testing.assert_allclose(decode(call, channel=2)[0], -TONE, atol=1e-4)
    assert reason(wav(TONE), channel=2) == "INVALID_REQUEST"


def test_limits():
    assert reason(wav(np.zeros((800, 3)))) == "AUDIO_OVER_LIMIT"
    assert reason(wav(TONE, 4000)) == reason(wav(TONE, 192_000)) == "AUDIO_OVER_LIMIT"
    assert reason(wav(TONE), seconds=2) == "AUDIO_OVER_LIMIT"
    assert reason(wav(TONE * np.nan, subtype="FLOAT")) == "AUDIO_UNREADABLE"


@pytest.mark.parametrize("header_tells", [True, False])
def test_an_hour_is_refused_without_being_expanded(header_tells):
    data = bytearray(wav(np.zeros(3600 * 8000, np.int16), format="FLAC"))
    if not header_tells:
        data[22:26] = bytes(4)
    tracemalloc.start()
    found = reason(bytes(data))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found == "AUDIO_OVER_LIMIT"
    assert peak < 10e6


def test_only_the_listed_formats_are_opened():
    assert reason(wav(TONE, format="AIFF")) == reason(wav(TONE, format="AU")) == "AUDIO_UNREADABLE"


def test_nothing_named_inside_an_upload_is_opened(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "private.wav").write_bytes(wav(TONE))
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a.wav"
        playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\n{url}\n#EXT-X-ENDLIST\n"
        for upload in ("ffconcat version 1.0\nfile private.wav\n", playlist):
            assert reason(upload.encode()) == "AUDIO_UNREADABLE"
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize(
    ("container", "codec"), [("wav", "pcm_s16le"), ("flac", "flac"), ("ogg", "libopus"), ("ipod", "aac")]
)
def test_a_damaged_file_decodes_or_is_refused(container, codec):
    rng, whole, refusals = np.random.default_rng(0), encoded(TONE, 8000, container, codec), 0
    for _ in range(40):
        data = np.frombuffer(whole, np.uint8).copy()
        data[rng.integers(rng.choice([60, len(data)]), size=8)] = rng.integers(256, size=8)
        try:
            decoded = decode(data.tobytes())
            assert decoded is None or np.isfinite(decoded[0]).all()
        except InvalidArgument:
            refusals += 1
    assert refusals
