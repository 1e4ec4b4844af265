"""Levels, the possession factor and tokens."""

import base64
import json

import pyotp
import pytest

from tests.gateway.site import QUESTIONS, USER, WRONG_ANSWER, refused
from tests.recordings import RATE, pcm, wav
from voxgate.client import Level, Outcome, pcm16
from voxgate.client.tokens import InvalidToken, verify_token
from voxgate.gateway.store import schema
from voxgate.v1 import admin_pb2, authentication_pb2


def test_the_tenant_sets_a_minimum_and_a_caller_may_ask_for_more(enrolled):
    for level in (Level.CODE, Level.ANSWER_ONLY):
        with refused("LEVEL_NOT_ALLOWED", "FAILED_PRECONDITION"):
            enrolled.client.challenge(USER, level=level)
    with refused("INVALID_REQUEST"):
        enrolled.client.challenge(USER, level=Level.VOICE_ONLY)
    enrolled.set_policy(minimum_level=Level.CODE.number)
    assert not enrolled.client.challenge(USER).rounds[0].question
    for level in (Level.CODE, Level.STANDARD, Level.HIGH):
        decision = enrolled.log_in(level=level)
        assert (decision.outcome, decision.level) == (Outcome.ACCEPT, level)


def test_answer_only_needs_the_tenant_and_the_caller_to_ask(enrolled):
    enrolled.set_policy(minimum_level=Level.ANSWER_ONLY.number)
    assert enrolled.client.challenge(USER).level == Level.STANDARD.number
    assert not enrolled.log_in(WRONG_ANSWER, level=Level.ANSWER_ONLY)
    token, keys = enrolled.log_in(level=Level.ANSWER_ONLY).token, enrolled.client.signing_keys()
    with pytest.raises(InvalidToken, match="level"):
        verify_token(token, keys, audience=enrolled.name)
    assert verify_token(token, keys, audience=enrolled.name, minimum_level=Level.ANSWER_ONLY).user_id == USER


def test_high_is_two_different_questions_and_both_must_pass(enrolled, owner):
    fresh = enrolled.client.challenge(USER, level=Level.HIGH)
    assert [asked.question for asked in fresh.rounds] == list(QUESTIONS)
    assert [len(asked.digits) for asked in fresh.rounds] == [6, 6]
    for wrong in range(2):
        challenge = enrolled.challenge(level=Level.HIGH)
        replies = enrolled.replies(challenge)
        replies[wrong] = owner.reply(WRONG_ANSWER, challenge.rounds[wrong].digits)
        assert enrolled.client.authenticate(challenge.id, *map(wav, replies)).outcome == Outcome.REJECT
    for rounds, expected in [(1, Outcome.INCONCLUSIVE), (2, Outcome.ACCEPT)]:
        challenge = enrolled.challenge(level=Level.HIGH)
        turns = [[pcm(reply)] for reply in enrolled.replies(challenge)][:rounds]
        assert (
            enrolled.client.authenticate_stream(challenge.id, *turns, format=pcm16(RATE)).outcome == expected
        )
    enrolled.client.delete_question(USER, next(iter(QUESTIONS)))
    with refused("QUESTIONS_REQUIRED"):
        enrolled.client.challenge(USER, level=Level.HIGH)


def test_totp_is_provisioned_demanded_spent_and_reset(enrolled, stranger):
    with refused("TOTP_NOT_PROVISIONED"):
        enrolled.client.challenge(USER, require_totp=True)
    app = pyotp.parse_uri(enrolled.client.provision_totp(USER))
    with refused("INVALID_REQUEST"):
        enrolled.log_in(require_totp=True)
    enrolled.set_policy(require_totp=True)
    code = app.now()
    assert not enrolled.log_in(totp_code=app.at(0))
    assert not enrolled.log_in(totp_code=code, speaker=stranger)
    token = enrolled.log_in(totp_code=f"{code[:3]} {code[3:]}").token
    assert verify_token(token, enrolled.client.signing_keys(), audience=enrolled.name).methods == (
        "vbm",
        "kba",
        "otp",
    )
    assert not enrolled.log_in(totp_code=code)
    with refused("REPLACE_REQUIRED"):
        enrolled.client.provision_totp(USER)
    with refused("SCOPE_MISSING"):
        enrolled.client_with("enroll").provision_totp(USER, replace=True)
    new_app = pyotp.parse_uri(enrolled.client.provision_totp(USER, replace=True))
    assert enrolled.actions()[0] == "totp.reset"
    assert not enrolled.log_in(totp_code=app.now())
    assert enrolled.log_in(totp_code=new_app.now())


def test_a_token_is_checked_offline(enrolled):
    keys, decision = (
        enrolled.client.signing_keys(),
        enrolled.log_in(audience="payments", transaction_id="order 17"),
    )
    proof = verify_token(decision.token, keys, audience="payments", transaction_id="order 17")
    assert (proof.user_id, proof.level, proof.methods) == (USER, Level.STANDARD, ("vbm", "kba"))
    assert 118 < (proof.expires_at - decision.time).total_seconds() <= 120
    assert "d" not in json.loads(keys)["keys"][0]

    header, body, signature = decision.token.split(".")
    claims = base64.urlsafe_b64decode(body + "==").replace(b"alice", b"carol")
    forged = f"{header}.{base64.urlsafe_b64encode(claims).decode().rstrip('=')}.{signature}"
    enrolled.turn_back(schema.attempts.c.time, seconds=130)
    cases = [
        (decision.token, {"audience": "email"}),
        (decision.token, {"transaction_id": "order 18"}),
        (decision.token, {"minimum_level": Level.HIGH}),
        (forged, {}),
        ("nonsense", {}),
        (enrolled.client.decision(decision.id).token, {}),
    ]
    for token, options in cases:
        with pytest.raises(InvalidToken):
            verify_token(token, keys, **{"audience": "payments"} | options)


def test_a_signing_key_outlives_one_rotation(enrolled):
    def rotate():
        return enrolled.client.call(
            admin_pb2.RotateSigningKeyRequest(), authentication_pb2.GetSigningKeysResponse
        ).jwks

    old = enrolled.log_in().token
    assert verify_token(old, rotate(), audience=enrolled.name).user_id == USER
    new, keys = enrolled.log_in().token, rotate()
    assert verify_token(new, keys, audience=enrolled.name).user_id == USER
    with pytest.raises(InvalidToken):
        verify_token(old, keys, audience=enrolled.name)


def test_the_threshold_follows_the_false_accept_rate(enrolled, owner):
    def threshold(rate):
        enrolled.set_policy(false_accept_rate=rate)
        return (
            enrolled.client.verify(USER, wav(owner.say("5307194826")), diagnostics=True)
            .diagnostics.rounds[0]
            .identity.threshold
        )

    assert threshold(0.05) < threshold(0.001) < threshold(0.0001)
    for rate in (0.5, 0, float("nan")):
        with refused("INVALID_REQUEST"):
            enrolled.set_policy(false_accept_rate=rate)
