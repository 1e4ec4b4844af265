import numpy as np
import pytest
import soxr

from tests.recordings import RATE, DigitSpeaker, reader, silence
from voxgate.feature.decoding import read_file
from voxgate.feature.front_end import FrontEnd
from voxgate.feature.listener import Boundary, Listener, Listening, hear
from voxgate.feature.quality import QualityMeter
from voxgate.runtime.speech import Problem, Speech

FRONT_END = FrontEnd(cepstra=True)


@pytest.fixture(scope="module")
def sentence(dev):
    samples, rate = read_file(reader(dev, "ls8555", "probe")[0].path)
    return soxr.resample(samples, rate, 16000)


def listen(samples, rate, cuts=(), **options):
    listener = Listener(Listening(FRONT_END, live=True, **options), rate, QualityMeter())
    heard = [piece for chunk in np.split(samples, cuts) for piece in listener.feed(chunk)]
    return heard + listener.feed(samples[:0], last=True)


@pytest.mark.parametrize(("seed", "rate"), [(0, 8000), (1, 16000), (2, 44100), (3, 48000)])
def test_chunking_changes_nothing(sentence, seed, rate):
    parts = [silence(0.7, 16000), sentence, silence(1, 16000), sentence[:20000], silence(2, 16000), sentence]
    samples = soxr.resample(np.concatenate(parts), 16000, rate)
    cuts = np.sort(np.random.default_rng(seed).integers(len(samples), size=300))
    whole, chunked = (listen(samples, rate, at, end_silence=1.5) for at in ((), cuts))
    assert [(len(h.speech), h.boundary) for h in whole] == [(len(h.speech), h.boundary) for h in chunked]
    for expected, found in zip(whole, chunked, strict=True):
        assert found.quality.speech_seconds == expected.quality.speech_seconds
        for name, array in vars(expected.speech).items():
            np.testing.assert_allclose(getattr(found.speech, name), array, atol=1e-3)
    assert [h.boundary for h in whole].count(Boundary.PAUSE) >= 2
    assert 3 < whole[-1].quality.speech_seconds < 5, "the long silence ends it before the third part"


def test_a_stream_hears_what_a_file_does(sentence):
    streamed = Speech.join(
        [piece.speech for piece in listen(sentence, 16000, range(320, len(sentence), 320))]
    )
    np.testing.assert_allclose(streamed.fbank, hear(sentence, 16000, FRONT_END).speech.fbank, atol=1e-3)


def test_level_offset_and_padding_leave_the_speech_alike(sentence):
    clean = hear(sentence, 16000, FRONT_END).quality
    for samples in (sentence / 100, sentence + 0.2, np.pad(sentence, 160_000)):
        quality = hear(samples, 16000, FRONT_END).quality
        assert quality.problem is None
        assert quality.speech_seconds == pytest.approx(clean.speech_seconds, abs=0.3)


def test_bandwidth_is_judged_from_the_signal(sentence):
    upsampled = soxr.resample(soxr.resample(sentence, 16000, 8000), 8000, 48000)
    heard = hear(sentence, 16000, FRONT_END, telephone_copy=True)
    assert hear(upsampled, 48000, FRONT_END).quality.narrowband
    assert not heard.quality.narrowband
    assert len(heard.telephone) == len(heard.speech)
    assert heard.telephone.fbank[:, 70].mean() < heard.speech.fbank[:, 70].mean() - 5


def test_a_gated_line_loses_no_digits(dev):
    for name in ("theo", "lucas", "yweweler"):
        samples = DigitSpeaker(dev, name).reply(*"53071948264719", pause=0.7)
        voiced = hear(samples, RATE, FRONT_END).speech.voiced
        assert np.count_nonzero(np.diff(voiced.astype(int), prepend=0) == 1) >= 14


def test_silence_tones_and_hiss_are_not_speech():
    time = np.arange(48000) / 16000
    keypad = (np.sin(2 * np.pi * 697 * time) + np.sin(2 * np.pi * 1209 * time)) * (time % 0.4 < 0.2)
    hiss = np.random.default_rng(0).normal(0, 0.1, len(time))
    for samples in (time * 0, time[:0], 0.5 * np.sin(2 * np.pi * 440 * time), 0.3 * keypad, hiss):
        assert hear(samples.astype(np.float32), 16000, FRONT_END).quality.problem == Problem.NO_SPEECH


def test_speech_under_louder_noise_is_too_noisy(sentence):
    hiss = np.random.default_rng(0).normal(0, 1.4 * sentence.std(), len(sentence)).astype(np.float32)
    assert hear((sentence + hiss) / 2, 16000, FRONT_END).quality.problem == Problem.TOO_NOISY
