"""Replay, splicing, guessing and tampering, against the test's own deployment."""

import queue
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest
from sqlalchemy import update

from tests.gateway.site import CODES, QUESTIONS, USER, WRONG_ANSWER, refused
from tests.processes import Service, model_settings
from tests.recordings import RATE, pcm, silence, wav
from tests.servers import wait_until
from voxgate.client import ApiError, Level, Outcome, pcm16
from voxgate.gateway.store import schema
from voxgate.gateway.store.users import row_id
from voxgate.v1 import authentication_pb2 as api
from voxgate.v1.authentication_pb2_grpc import AuthenticationServiceStub

FIRST, SECOND = QUESTIONS
ANSWER = QUESTIONS[FIRST]


@pytest.fixture(scope="module")
def second_gateway(site):
    with site.start(idle_seconds=1) as gateway:
        yield gateway.address


def at_once(calls):
    barrier = threading.Barrier(len(calls))

    def result_of(call):
        barrier.wait()
        try:
            return call().outcome.name
        except ApiError as error:
            return error.reason

    with ThreadPoolExecutor(len(calls)) as threads:
        return Counter(threads.map(result_of, calls))


@contextmanager
def open_stream(client, challenge, samples):
    """A login that has said `samples`, and hangs up when the block ends."""
    requests, config = queue.SimpleQueue(), api.AuthenticateConfig(challenge_id=challenge.id)
    requests.put(api.AuthenticateStreamRequest(config=config, format=pcm16(RATE), audio=pcm(samples)))
    call = AuthenticationServiceStub(client.channel).AuthenticateStream(
        iter(requests.get, None), metadata=client.metadata
    )
    next(call)
    try:
        yield call
    finally:
        call.cancel()
        requests.put(None)


def fail(tenant, times):
    for _ in range(times):
        assert (
            tenant.client.authenticate(
                tenant.client.challenge(USER).id, wav(tenant.speaker.say("8305"))
            ).outcome
            == Outcome.REJECT
        )


def lock_seconds(tenant):
    user = tenant.client.user(USER)
    return user.locked_until.seconds - schema.now().timestamp() if user.HasField("locked_until") else 0


def test_one_of_fifty_calls_on_two_gateways_gets_a_challenge(enrolled, second_gateway):
    challenge, clients = (
        enrolled.challenge(),
        [enrolled.client, enrolled.site.client(enrolled.key.secret, second_gateway)],
    )
    reply = wav(*enrolled.replies(challenge))
    calls = [lambda client=client: client.authenticate(challenge.id, reply) for client in clients * 25]
    results = at_once(calls)
    assert results["ACCEPT"] == 1
    assert set(results) <= {"ACCEPT", "CHALLENGE_USED", "OVERLOADED"}


def test_a_splice_of_the_owners_answer_and_anothers_code_fails(enrolled, owner, stranger):
    splice = np.concatenate([owner.reply(ANSWER), stranger.reply(CODES[0])])
    decision = enrolled.client.authenticate(enrolled.challenge().id, wav(splice), diagnostics=True)
    (found,) = decision.diagnostics.rounds
    assert (decision.outcome, found.knowledge.passed, found.freshness.passed) == (Outcome.REJECT, True, False)


def test_five_failures_lock_with_growing_delays(enrolled):
    spare = enrolled.challenge()
    fail(enrolled, 4)
    assert lock_seconds(enrolled) == 0
    fail(enrolled, 1)
    assert 40 < lock_seconds(enrolled) <= 60
    with refused("USER_LOCKED", "FAILED_PRECONDITION") as error:
        enrolled.client.authenticate(spare.id, wav(*enrolled.replies(spare)))
    assert "locked_until" in error.value.metadata
    enrolled.turn_back(schema.attempts.c.time, seconds=61)
    fail(enrolled, 1)
    assert 100 < lock_seconds(enrolled) <= 120
    enrolled.client.unlock(USER)
    assert enrolled.log_in()


def test_an_accept_clears_failures_only_at_its_own_level_or_below(enrolled):
    enrolled.set_policy(minimum_level=Level.CODE.number)
    for _ in range(4):
        assert not enrolled.log_in(WRONG_ANSWER, level=Level.STANDARD)
    assert enrolled.log_in(level=Level.CODE)
    assert not enrolled.log_in(WRONG_ANSWER, level=Level.STANDARD)
    assert lock_seconds(enrolled)
    enrolled.turn_back(schema.attempts.c.time, seconds=61)
    assert enrolled.log_in(level=Level.STANDARD)
    fail(enrolled, 1)
    assert not lock_seconds(enrolled)


def test_parallel_guesses_on_two_gateways_get_five_tries(enrolled, second_gateway):
    clients, guess = (
        [enrolled.client, enrolled.site.client(enrolled.key.secret, second_gateway)],
        wav(enrolled.speaker.say("8305")),
    )
    pairs = [(client, enrolled.client.challenge(USER)) for client in clients * 8]
    results = at_once(
        [lambda c=client, id=challenge.id: c.authenticate(id, guess) for client, challenge in pairs]
    )
    assert results["REJECT"] == 5
    assert set(results) <= {"REJECT", "ATTEMPT_IN_PROGRESS", "USER_LOCKED", "OVERLOADED"}


def test_hanging_up_before_speaking_costs_nothing(enrolled):
    challenge = enrolled.challenge()
    for _ in range(12):
        with open_stream(enrolled.client, challenge, silence(1)):
            pass
    assert enrolled.client.authenticate(challenge.id, wav(*enrolled.replies(challenge)))
    assert len(enrolled.rows(schema.attempts)) == 1


def test_hanging_up_after_speaking_counts_and_the_decision_can_be_fetched(enrolled, owner):
    challenge = enrolled.challenge()
    with open_stream(enrolled.client, challenge, owner.reply(WRONG_ANSWER, pause=1)):
        (lease,) = wait_until(lambda: enrolled.rows(schema.attempts))
        assert lease.outcome is None
    wait_until(lambda: enrolled.rows(schema.attempts)[0].outcome)
    assert enrolled.client.decision(challenge.id).outcome == Outcome.REJECT
    fail(enrolled, 4)
    assert lock_seconds(enrolled)


def test_an_idle_stream_is_ended_and_a_reply_already_given_is_judged(enrolled, second_gateway, owner):
    client, challenge = enrolled.site.client(enrolled.key.secret, second_gateway), enrolled.challenge()
    with open_stream(client, challenge, silence(0.5)) as call:
        assert ApiError.of(call.exception()).reason == "STREAM_TIMEOUT"
    with open_stream(client, challenge, owner.reply(ANSWER, CODES[0])[: -RATE // 2]) as call:
        assert next(call).decision.outcome == api.OUTCOME_ACCEPT


def test_voice_only_verification_has_its_own_count(enrolled, stranger):
    for _ in range(5):
        assert not enrolled.client.verify(USER, wav(stranger.say("8305")))
    assert enrolled.log_in()
    with refused("USER_LOCKED"):
        enrolled.client.verify(USER, wav(enrolled.speaker.say(ANSWER)))
    enrolled.client.unlock(USER)
    fail(enrolled, 5)
    assert enrolled.client.verify(USER, wav(enrolled.speaker.say(ANSWER)))
    assert lock_seconds(enrolled)


def test_new_challenges_find_no_other_question_and_no_chosen_code(enrolled):
    fail(enrolled, 1)
    assert {enrolled.client.challenge(USER).rounds[0].question for _ in range(29)} == {FIRST}
    assert enrolled.log_in()
    assert enrolled.client.challenge(USER).rounds[0].question == SECOND
    with refused("RATE_LIMITED"):
        enrolled.client.challenge(USER)


def test_a_challenge_spoilt_by_its_caller_counts_as_unanswered(enrolled, owner):
    speech = wav(owner.say("83"))
    for _ in range(30):
        with refused("AUDIO_UNREADABLE"):
            enrolled.client.authenticate(enrolled.client.challenge(USER).id, speech, b"junk")
    with refused("RATE_LIMITED"):
        enrolled.client.challenge(USER)
    enrolled.client.unlock(USER)
    assert enrolled.log_in()


def test_a_verification_cannot_stand_in_for_a_login(enrolled, owner):
    challenge = enrolled.challenge()
    with refused("INVALID_REQUEST"):
        enrolled.client.verify(USER, wav(owner.say(ANSWER)), request_id=challenge.id)
    with refused("NOT_FOUND"):
        enrolled.client.decision(challenge.id)


def test_inconclusive_is_bounded_and_reveals_nothing(enrolled, owner):
    for answer in [ANSWER, WRONG_ANSWER] * 5:
        clipped = wav(np.clip(owner.reply(answer, CODES[0]) * 60, -1, 1))
        decision = enrolled.client.authenticate(enrolled.challenge().id, clipped, diagnostics=True)
        assert decision.outcome == Outcome.INCONCLUSIVE
        assert not decision.diagnostics.rounds[0].HasField("knowledge")
    with refused("USER_LOCKED"):
        enrolled.client.challenge(USER)
    enrolled.turn_back(schema.attempts.c.counts_until, hours=1)
    assert enrolled.log_in()


def test_our_own_outage_never_counts(enrolled, available, owner):
    site = enrolled.site
    with (
        Service("fusion", site.folder, **model_settings(available)) as fusion,
        site.start(fusion_address=fusion.address) as gateway,
    ):
        client = site.client(enrolled.key.secret, gateway.address)
        fusion.process.kill()
        for _ in range(6):
            with refused("UNAVAILABLE", "UNAVAILABLE"):
                enrolled.log_in(client=client)
        assert not enrolled.rows(schema.attempts)
        assert all(row.expires_at < schema.now() for row in enrolled.rows(schema.challenges) if row.used)

        with open_stream(client, enrolled.challenge(), owner.reply(WRONG_ANSWER, pause=1)):
            wait_until(lambda: enrolled.rows(schema.attempts))
            gateway.process.kill()
            gateway.process.wait()
    fail(enrolled, 4)
    with refused("ATTEMPT_IN_PROGRESS"):
        enrolled.log_in()
    enrolled.turn_back(schema.attempts.c.counts_until, minutes=3)
    assert enrolled.log_in()


@pytest.mark.parametrize("with_key", [False, True])
def test_ciphertext_copied_to_another_user_does_not_decrypt(enrolled, stranger, with_key):
    enrolled.client.enroll("mallory", *stranger.enrollment(), consent=True, questions=QUESTIONS)
    prints, users, victim = schema.voiceprints, schema.users, row_id(enrolled.name, USER)
    for row in enrolled.rows(prints, "mallory"):
        target = update(prints).where(prints.c.owner == victim, prints.c.scorer == row.scorer)
        enrolled.site.sql(target.values(sealed_data=row.sealed_data))
    if with_key:
        (thief,) = enrolled.rows(users, "mallory")
        columns = {"wrapped_key": thief.wrapped_key, "sealed_questions": thief.sealed_questions}
        enrolled.site.sql(update(users).where(users.c.id == victim).values(columns))
    with refused("INTERNAL") as error:
        enrolled.client.verify(USER, wav(stranger.say(ANSWER)))
    assert "does not decrypt" in error.value.message
    enrolled.client.delete(USER)
    assert not enrolled.rows(users)
