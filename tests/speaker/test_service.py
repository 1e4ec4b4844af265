"""The speaker service on real voices, in both profiles, with its scores weighed as fusion does."""

import asyncio
from dataclasses import replace

import numpy as np
import pytest
import soxr

from voxgate.feature.decoding import read_file
from voxgate.fusion.settings import FusionSettings
from voxgate.fusion.voice import Hearing, VoiceFusion
from voxgate.internal.v1 import speaker_pb2, speech_pb2
from voxgate.lab.corpus import read_utterances
from voxgate.lab.digit_logins import ANSWER, CODE, DigitSpeakers, mu_law
from voxgate.lab.voice_workers import VoiceWorkers
from voxgate.runtime.errors import VoxgateError
from voxgate.runtime.speech import Span, Speech
from voxgate.runtime.wire import write_quality, write_speech
from voxgate.speaker.service import SpeakerService
from voxgate.speaker.settings import SpeakerSettings


class Speaker:
    def __init__(self, models):
        models = replace(models, engines=models.engines - {"whisper"})
        self.service, self.hear = SpeakerService(models, SpeakerSettings()), VoiceWorkers(models).hear
        self._fusion = VoiceFusion.load(models.bundle, FusionSettings(gender_strategy="independent"))

    def build(self, recordings):
        heard = self.hear(recordings, telephone_copy=True)
        request = speaker_pb2.BuildRequest(
            speech=write_speech(heard.speech),
            telephone=write_speech(heard.telephone),
            quality=write_quality(heard.quality),
        )
        return speaker_pb2.Claim(voiceprints=self.call("Build", [request]).voiceprints)

    def score(self, claim, speech, quality, code=None, cuts=()):
        edges = [0, *cuts, len(speech)]
        pieces = [write_speech(speech.within(span)) for span in map(Span, edges, edges[1:])]
        last = speaker_pb2.ScoreRequest(
            quality=write_quality(quality), code=code and speech_pb2.Span(start=code.start, end=code.end)
        )
        middle = [speaker_pb2.ScoreRequest(speech=piece) for piece in pieces]
        return self.call("Score", [speaker_pb2.ScoreRequest(claim=claim), *middle, last])

    def passes(self, scores, quality):
        return self._fusion.identity(dict(scores.measures), Hearing(quality, 0, 0), 0.001).passes

    def call(self, method, requests):
        async def stream():
            for request in requests:
                yield request

        return asyncio.run(getattr(self.service, method)(stream(), None))


@pytest.fixture(scope="module", params=["builtin", "full"])
def speaker(request):
    return Speaker(request.getfixturevalue(request.param))


@pytest.fixture
def digits(dev):
    return DigitSpeakers(dev / "digits")


@pytest.fixture(scope="module")
def george(speaker, dev):
    return speaker.build(DigitSpeakers(dev / "digits").enrollment("george"))


@pytest.fixture(scope="module")
def readers(dev):
    """Two women of the set, by speaker and role."""
    women = [each for each in read_utterances(dev / "read") if each.gender == "f"]
    return [
        {
            role: [read_file(u.path) for u in women if (u.speaker, u.role) == (name, role)][:5]
            for role in ("enroll", "probe")
        }
        for name in list(dict.fromkeys(each.speaker for each in women))[2:4]
    ]


def refusal(action, *arguments, **options):
    with pytest.raises(VoxgateError) as caught:
        action(*arguments, **options)
    return caught.value.reason


def test_the_owner_passes_in_another_session_and_a_stranger_does_not(speaker, readers):
    owner, other = readers
    claim = speaker.build(owner["enroll"])

    def passed(recordings):
        heard = [speaker.hear([each]) for each in recordings]
        return sum(speaker.passes(speaker.score(claim, h.speech, h.quality).whole, h.quality) for h in heard)

    # Without the embedding, a new room and microphone cost many an owner's reply.
    assert passed(owner["probe"]) >= (4 if "embedding" in speaker.service.voiceprint_models else 1)
    assert passed(other["probe"]) == 0


@pytest.mark.parametrize("reader", ["george", "jackson", "theo"])
def test_the_code_must_be_in_the_owners_voice_however_long_the_answer(speaker, george, digits, reader):
    answer = speaker.hear([mu_law(digits.say("george", "0123456789" * 2, ANSWER))])
    code = speaker.hear([mu_law(digits.say(reader, "471903", CODE))])
    speech = Speech.join([answer.speech, code.speech])
    scores = speaker.score(george, speech, answer.quality, Span(len(answer.speech), len(speech)))

    assert speaker.passes(scores.whole, answer.quality)
    assert speaker.passes(scores.code, answer.quality) == (reader == "george")
    alone = speaker.score(george, code.speech, answer.quality)
    assert scores.code.measures.get("embedding") == alone.whole.measures.get("embedding")


def test_chunking_changes_no_score(speaker, george, digits):
    heard = speaker.hear([mu_law(digits.say("george", "471903", CODE))])
    whole = speaker.score(george, heard.speech, heard.quality)
    assert speaker.score(george, heard.speech, heard.quality, cuts=(4, 4, 100)) == whole
    assert not whole.HasField("code")


def test_a_code_with_no_speech_never_passes(speaker, george, digits):
    heard = speaker.hear([mu_law(digits.say("george", "471903", CODE))])
    end = len(heard.speech)
    scores = speaker.score(george, heard.speech, heard.quality, Span(end, end))
    assert speaker.passes(scores.whole, heard.quality)
    assert not speaker.passes(scores.code, heard.quality)
    assert refusal(speaker.score, george, heard.speech, heard.quality, Span(0, end + 1)) == "INVALID_REQUEST"


def test_a_claim_needs_every_voiceprint_of_these_very_models(speaker, george, digits):
    heard = speaker.hear([mu_law(digits.say("george", "47", CODE))])
    assert {each.scorer: each.model for each in george.voiceprints} == speaker.service.voiceprint_models
    for index in range(len(george.voiceprints)):
        stale, partial = (speaker_pb2.Claim(voiceprints=george.voiceprints) for _ in range(2))
        stale.voiceprints[index].model = "older"
        del partial.voiceprints[index]
        for claim in (stale, partial):
            assert refusal(speaker.score, claim, heard.speech, heard.quality) == "MODEL_MISMATCH"
            asyncio.run(speaker.service.Forget(speaker_pb2.ForgetRequest(claim=claim), None))


@pytest.mark.parametrize("joined", [False, True])
def test_two_voices_and_repeated_clips_are_refused(speaker, readers, joined):
    def recordings(clips):
        clips = [soxr.resample(*clip, 16000) for clip in clips]
        # The odd gap puts each copy off the frame grid of the last.
        clips = [np.concatenate([np.pad(clip, (0, 1237)) for clip in clips])] if joined else clips
        return [(clip, 16000) for clip in clips]

    first, second = (reader["enroll"] for reader in readers)
    assert speaker.build(recordings(first[:2])).voiceprints
    assert refusal(speaker.build, recordings([first[0], second[0]])) == "ENROLLMENT_MIXED_VOICES"
    quieter = first[0][0] / 4, first[0][1]
    assert refusal(speaker.build, recordings([first[0], quieter])) == "ENROLLMENT_REPEATED_AUDIO"


def test_an_enrollment_may_come_as_one_file_for_each_digit(speaker, dev, digits):
    files = [read_file(dev / f"digits/{digit}_lucas_{take}.flac") for take in range(4) for digit in range(10)]
    heard = speaker.hear([mu_law(digits.say("lucas", "471903", CODE))])
    assert speaker.passes(
        speaker.score(speaker.build(files), heard.speech, heard.quality).whole, heard.quality
    )


def test_silence_and_empty_streams_are_refused(speaker):
    assert refusal(speaker.build, [(np.zeros(16000, np.float32), 16000)]) == "INVALID_REQUEST"
    assert refusal(speaker.call, "Build", []) == refusal(speaker.call, "Score", []) == "INVALID_REQUEST"
