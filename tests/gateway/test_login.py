"""Logins through six separate processes, with real voices."""

import itertools
import time

import numpy as np
import pytest

from tests.gateway.site import CODES, QUESTIONS, USER, WRONG_ANSWER, refused
from tests.recordings import RATE, DigitSpeaker, chunks, encoded, pcm, reader, silence, wav
from voxgate.client import WEBM, Level, Outcome, Problem, pcm16
from voxgate.gateway.store import schema

QUESTION, ANSWER = next(iter(QUESTIONS.items()))


def factors(tenant, *texts, speaker=None):
    reply = wav((speaker or tenant.speaker).reply(*texts))
    decision = tenant.client.authenticate(tenant.challenge().id, reply, diagnostics=True)
    (found,) = decision.diagnostics.rounds
    return decision.outcome, found.identity.passed, found.knowledge.passed, found.freshness.passed


def open_line(samples):
    """A reply, then silence for as long as the stream will take it."""
    yield from chunks(pcm(samples))
    yield from paced_silence()


def paced_silence():

    for _ in range(3000):
        time.sleep(0.01)
        yield bytes(320)
    raise AssertionError("the gateway never stopped listening")


def test_each_factor_is_judged_by_itself(enrolled, stranger):
    assert factors(enrolled, WRONG_ANSWER, CODES[0]) == (Outcome.REJECT, True, False, True)
    assert factors(enrolled, ANSWER, "471963") == (Outcome.REJECT, True, True, False)
    assert factors(enrolled, ANSWER, CODES[0], speaker=stranger)[:2] == (Outcome.REJECT, False)
    assert factors(enrolled, ANSWER, CODES[0]) == (Outcome.ACCEPT, True, True, True)


def test_real_speakers_pass_fresh_challenges_and_their_replays_fail(tenant, dev):
    accepted = 0
    for name in ("jackson", "george", "lucas", "theo"):
        speaker = DigitSpeaker(dev, name)
        tenant.client.enroll(name, *speaker.enrollment(), consent=True, questions={QUESTION: ANSWER})
        for _ in range(3):
            challenge = tenant.client.challenge(name)
            reply = wav(speaker.reply(ANSWER, challenge.rounds[0].digits))
            accepted += tenant.client.authenticate(challenge.id, reply).accepted
        assert tenant.client.authenticate(tenant.client.challenge(name).id, reply).outcome == Outcome.REJECT
    assert accepted >= 7


def test_a_challenge_is_structured_and_fresh(enrolled):
    challenges = [enrolled.client.challenge(USER) for _ in range(5)]
    (asked,) = challenges[0].rounds
    assert (asked.question, challenges[0].language) == (QUESTION, "en")
    assert asked.prompt == f"{QUESTION} Then say {' '.join(asked.digits)}."
    assert all(len(c.rounds[0].digits) == 6 and c.rounds[0].digits.isdecimal() for c in challenges)
    assert len({c.rounds[0].digits for c in challenges}) > 3
    assert 100 < challenges[0].expire_time.seconds - schema.now().timestamp() <= 120


def test_answer_and_code_as_two_recordings(enrolled, owner):
    turns = wav(owner.say(ANSWER)), wav(owner.say(CODES[0]))
    assert enrolled.client.authenticate(enrolled.challenge().id, *turns).accepted


def test_a_stream_answers_by_itself_across_a_pause_before_the_code(enrolled, owner):
    reply = np.concatenate([silence(1), owner.say(ANSWER), silence(2), owner.say(CODES[0])])
    assert enrolled.client.authenticate_stream(enrolled.challenge().id, open_line(reply), format=pcm16(RATE))


def test_a_stream_with_a_wrong_code_also_ends_by_itself(enrolled, owner):
    line = open_line(owner.reply(ANSWER, "96", pause=3))
    decision = enrolled.client.authenticate_stream(enrolled.challenge().id, line, format=pcm16(RATE))
    assert decision.outcome == Outcome.REJECT


def test_a_phone_menu_asks_for_answer_and_code_apart(enrolled, owner):
    turns = open_line(owner.say(ANSWER)), open_line(owner.say(CODES[0]))
    challenge = enrolled.challenge()
    assert enrolled.client.authenticate_stream(challenge.id, *turns, format=pcm16(RATE), separate_turns=True)


def test_a_browser_stream_is_decided_while_it_is_open(enrolled, owner):
    reply = np.concatenate([owner.reply(ANSWER, CODES[0]), silence(4)])
    webm = encoded(reply, RATE, "webm", "libopus", live="1", cluster_time_limit="200")
    still_open = itertools.chain(chunks(webm[:-200], 777), (b"" for _ in paced_silence()))
    assert enrolled.client.authenticate_stream(enrolled.challenge().id, still_open, format=WEBM)


def test_bad_audio_names_its_cause_and_costs_nothing(enrolled):
    challenge = enrolled.challenge()
    for audio, cause in [(b"", "empty"), (b"<html>Not found</html>" * 99, "not WAV")]:
        with refused("AUDIO_UNREADABLE", "INVALID_ARGUMENT") as error:
            enrolled.client.authenticate(challenge.id, audio)
        assert cause in error.value.message
    with refused("AUDIO_OVER_LIMIT"):
        enrolled.client.authenticate(challenge.id, wav(silence(70)))
    with refused("INVALID_REQUEST"):
        enrolled.client.authenticate(challenge.id)
    assert enrolled.client.authenticate(challenge.id, wav(*enrolled.replies(challenge)))


def test_unknown_used_and_expired_challenges(enrolled):
    used = enrolled.challenge()
    reply = wav(*enrolled.replies(used))
    assert enrolled.client.authenticate(used.id, reply)
    with refused("CHALLENGE_USED", "FAILED_PRECONDITION"):
        enrolled.client.authenticate(used.id, reply)
    with refused("CHALLENGE_USED"):
        enrolled.client.authenticate_stream(used.id, [reply], format=pcm16(RATE))
    expired = enrolled.challenge()
    enrolled.turn_back(schema.challenges.c.expires_at, seconds=121)
    with refused("CHALLENGE_EXPIRED", "FAILED_PRECONDITION"):
        enrolled.client.authenticate(expired.id, reply)
    with refused("CHALLENGE_NOT_FOUND", "NOT_FOUND"):
        enrolled.client.authenticate("0" * 32, reply)
    with refused("USER_NOT_FOUND", "NOT_FOUND"):
        enrolled.client.challenge("nobody")


def test_a_user_with_no_questions_gets_an_error_not_a_weaker_challenge(tenant):
    tenant.enroll(questions={})
    with refused("QUESTIONS_REQUIRED", "FAILED_PRECONDITION"):
        tenant.client.challenge(USER)


def test_poor_audio_is_inconclusive_with_a_reason(enrolled, owner):
    loud = np.clip(owner.reply(ANSWER) * 60, -1, 1)
    cases = {Problem.NO_SPEECH: silence(3), Problem.TOO_SHORT: owner.say("2"), Problem.CLIPPED: loud}
    for problem, samples in cases.items():
        decision = enrolled.client.authenticate(enrolled.challenge().id, wav(samples))
        assert (decision.outcome, decision.problem, decision.token) == (Outcome.INCONCLUSIVE, problem, None)


@pytest.mark.parametrize(
    ("corpus", "own", "other"), [("read", "ls8555", "ls4992"), ("mandarin", "cvdd11fe90", "cv46a2db95")]
)
def test_voice_only_verification_says_so_and_yields_no_token(tenant, dev, corpus, own, other):
    """Without CAM++ another day's recordings are often refused, so one is from the enrolment's day."""
    tenant.client.enroll(USER, *(u.path for u in reader(dev, own, "enroll", corpus)), consent=True)
    spoken = reader(dev, own, "extra", corpus)[:1] + reader(dev, own, "probe", corpus)[:3]
    decisions = [tenant.client.verify(USER, u.path) for u in spoken]
    assert any(decisions)
    assert {(d.level, d.token) for d in decisions} == {(Level.VOICE_ONLY, None)}
    tenant.client.unlock(USER)
    assert not any(tenant.client.verify(USER, u.path) for u in reader(dev, other, "probe", corpus)[:4])


def test_a_verification_stream_gathers_speech_across_long_pauses(enrolled, owner):
    call, heard = owner.reply("3175", "8426", "9051", "6283", "7419", pause=6), []
    decision = enrolled.client.verify_stream(
        USER,
        open_line(call),
        format=pcm16(RATE),
        speech_seconds=5,
        diagnostics=True,
        on_progress=heard.append,
    )
    assert decision.accepted
    assert 5 <= decision.diagnostics.rounds[0].speech_seconds < 7.5
    assert [p.speech_seconds for p in heard] == sorted(p.speech_seconds for p in heard)
    assert enrolled.actions().count("verification.decided") == 1
