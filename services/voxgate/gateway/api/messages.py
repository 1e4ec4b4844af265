"""The gateway's records as the API's messages."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from datetime import timedelta

from sqlalchemy import Connection

from voxgate.client.times import timestamp
from voxgate.gateway.decision import Findings
from voxgate.gateway.gateway import Caller, Gateway
from voxgate.gateway.ledger import Result
from voxgate.gateway.levels import Factors
from voxgate.gateway.store import attempts
from voxgate.gateway.store.challenges import Challenge, Round
from voxgate.gateway.store.tenants import Policy
from voxgate.gateway.store.users import User
from voxgate.runtime.evidence import Evidence
from voxgate.v1 import admin_pb2, users_pb2
from voxgate.v1 import authentication_pb2 as api
from voxgate.v1.audio_pb2 import AudioProblem

_PROMPTS = {
    "en": ("{question} Then say {digits}.", "Say {digits}."),
    "zh": ("{question} 然後說 {digits}。", "請說 {digits}。"),
}


def tenant(name: str, policy: Policy) -> admin_pb2.Tenant:
    return admin_pb2.Tenant(name=name, policy=admin_pb2.Policy(**asdict(policy)))


def users(tx: Connection, gateway: Gateway, caller: Caller, found: Sequence[User]) -> list[users_pb2.User]:
    standings = attempts.standings(tx, gateway.settings, found)
    idle = timedelta(days=caller.policy.idle_expiry_days)
    return [
        users_pb2.User(
            id=user.name,
            state=users_pb2.USER_STATE_ENROLLED if user.enrolled_at else users_pb2.USER_STATE_OPTED_OUT,
            language=user.language,
            questions=[users_pb2.Question(text=question.text) for question in user.questions],
            consent=users_pb2.Consent(time=timestamp(user.consented_at), reference=user.consent_reference)
            if user.consented_at
            else None,
            enroll_time=timestamp(user.enrolled_at),
            expire_time=timestamp(user.active_at and user.active_at + idle),
            locked_until=timestamp(standings[user.id, True].locked_until),
            verify_locked_until=timestamp(standings[user.id, False].locked_until),
            speech_seconds=user.speech_seconds,
            has_totp=user.totp_secret is not None,
        )
        for user in found
    ]


def challenge(stored: Challenge, user: User) -> api.Challenge:
    return api.Challenge(
        id=stored.id,
        user_id=user.name,
        level=stored.level,
        language=user.language,
        rounds=[_round(asked, user.language) for asked in stored.rounds(user)],
        requires_totp=stored.requires_totp,
        expire_time=timestamp(stored.expires_at),
    )


def decision(result: Result, diagnostics: bool) -> api.Decision:
    verdict = result.verdict
    return api.Decision(
        id=verdict.attempt.id,
        user_id=verdict.user_name,
        outcome=verdict.outcome,
        level=verdict.attempt.level,
        problem=AudioProblem.ValueType(verdict.problem),
        token=result.token,
        time=timestamp(verdict.time),
        diagnostics=_diagnostics(result) if diagnostics else None,
    )


def _round(asked: Round, language: str) -> api.Round:
    question = asked.question.text if asked.question else ""
    both, code_alone = _PROMPTS[language]
    prompt = (both if question else code_alone).format(question=question, digits=" ".join(asked.digits))
    return api.Round(question=question, digits=asked.digits, prompt=prompt if asked.digits else question)


def _diagnostics(result: Result) -> api.Diagnostics:
    return api.Diagnostics(
        rounds=map(_findings, result.rounds),
        totp_passed=result.totp_passed if Factors.TOTP in result.verdict.attempt.factors else None,
        model_version=result.model_version,
    )


def _findings(found: Findings) -> api.RoundDiagnostics:
    return api.RoundDiagnostics(
        identity=_factor(found.identity),
        knowledge=_factor(found.knowledge),
        freshness=_factor(found.freshness),
        speech_seconds=found.quality.speech_seconds,
        snr_db=found.quality.snr_db,
        narrowband=found.quality.narrowband,
        male_probability=None
        if found.male_log_odds is None
        else (1 + math.tanh(found.male_log_odds / 2)) / 2,
        milliseconds=found.milliseconds,
    )


def _factor(evidence: Evidence | None) -> api.Factor | None:
    return api.Factor(passed=evidence.passes, **asdict(evidence)) if evidence else None
