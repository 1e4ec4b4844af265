"""AuthenticationService."""

from collections.abc import AsyncIterator, Callable
from dataclasses import replace

from sqlalchemy import Connection

from voxgate.gateway import checks, levels
from voxgate.gateway.api import messages
from voxgate.gateway.api.streams import events_of, opening
from voxgate.gateway.gateway import CALLER, Caller, Gateway
from voxgate.gateway.intake import Intake, Plan
from voxgate.gateway.ledger import Result, token_for
from voxgate.gateway.levels import Factors
from voxgate.gateway.login import Login, Observer
from voxgate.gateway.store import attempts, challenges, signing_keys, users
from voxgate.runtime.limits import MIN_SPEECH_SECONDS
from voxgate.v1 import authentication_pb2 as api
from voxgate.v1 import authentication_pb2_grpc
from voxgate.v1.admin_pb2 import SCOPE_DIAGNOSTICS
from voxgate.v1.users_pb2 import Progress

_RECORDED = Plan(max_seconds=60, wall_seconds=15)
_LIVE_LOGIN = Plan(max_seconds=60, wall_seconds=120, turn_seconds=25, batch_seconds=0.14)
_LIVE_VERIFICATION = Plan(max_seconds=330, wall_seconds=330, turn_seconds=300)
# The silence that ends a turn. A whole code ends it sooner, and people pause up to 2 s before a code.
_AFTER_ANSWER, _WITH_CODE = 1.2, 2.5


class AuthenticationService(authentication_pb2_grpc.AuthenticationServiceServicer):
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway

    async def CreateChallenge(self, request: api.CreateChallengeRequest, context: object) -> api.Challenge:
        gateway, caller, name = self._gateway, CALLER.get(), checks.user_id(request.user_id)
        level = levels.choose(request.level, caller.policy.minimum_level)
        totp = request.require_totp or caller.policy.require_totp
        audience = checks.text(request.audience or caller.tenant, "audience", 200)
        transaction = checks.text(request.transaction_id, "transaction_id", 200, required=False)

        def create(tx: Connection) -> api.Challenge:
            user = users.get_enrolled(tx, gateway.keyring, caller.tenant, name, lock=True)
            attempts.standing_of(tx, gateway.settings, user, login=True).require_unlocked()
            challenge = challenges.create(tx, user, gateway.settings, level, totp, audience, transaction)
            return messages.challenge(challenge, user)

        return await gateway.write_once(request, api.Challenge, create, name)

    async def Authenticate(self, request: api.AuthenticateRequest, context: object) -> api.Decision:
        login = await self._login(request)
        rounds = len(login.expected)
        if len(request.turns) not in (rounds, 2 * rounds):
            raise checks.invalid(f"This challenge takes {rounds} or {2 * rounds} recordings in `turns`.")
        plan = replace(_RECORDED, rounds=rounds, turns=(0,) * (len(request.turns) // rounds))
        return messages.decision(await login.decide(Intake.of(plan, request.turns)), request.diagnostics)

    async def AuthenticateStream(
        self, request_iterator: AsyncIterator[api.AuthenticateStreamRequest], context: object
    ) -> AsyncIterator[api.AuthenticateStreamResponse]:
        Event, idle = api.AuthenticateStreamResponse, self._gateway.settings.idle_seconds
        first = await opening(request_iterator, idle)
        login = await self._login(first.config)
        turns = _turns(login.ledger.attempt.factors, first.config.separate_turns)
        intake = Intake(replace(_LIVE_LOGIN, rounds=len(login.expected), turns=turns))

        async def decide(
            emit: Callable[[api.AuthenticateStreamResponse], None],
        ) -> api.AuthenticateStreamResponse:
            observer = Observer(on_turn=lambda turn: emit(Event(listening=api.Listening(turn=turn))))
            with intake.fed_by(first, request_iterator, idle):
                result = await login.decide(intake, observer)
            return Event(decision=messages.decision(result, first.config.diagnostics))

        async with events_of(decide) as events:
            async for event in events:
                yield event

    async def Verify(self, request: api.VerifyRequest, context: object) -> api.Decision:
        login = await self._verification(request.config)
        return messages.decision(
            await login.decide(Intake.of(_RECORDED, [request.audio])), request.config.diagnostics
        )

    async def VerifyStream(
        self, request_iterator: AsyncIterator[api.VerifyStreamRequest], context: object
    ) -> AsyncIterator[api.VerifyStreamResponse]:
        Event, idle = api.VerifyStreamResponse, self._gateway.settings.idle_seconds
        first = await opening(request_iterator, idle)
        target = checks.within(first.config.speech_seconds or 6, "speech_seconds", 1.0, 30.0)
        login = await self._verification(first.config)
        intake = Intake(replace(_LIVE_VERIFICATION, enough_speech=target))

        async def decide(emit: Callable[[api.VerifyStreamResponse], None]) -> api.VerifyStreamResponse:
            def report(seconds: float) -> None:
                progress = Progress(
                    speech_seconds=seconds, target_seconds=target, minimum_seconds=MIN_SPEECH_SECONDS
                )
                emit(Event(progress=progress))

            with intake.fed_by(first, request_iterator, idle):
                result = await login.decide(intake, Observer(on_turn=report, on_speech=report))
            return Event(decision=messages.decision(result, first.config.diagnostics))

        async with events_of(decide) as events:
            async for event in events:
                yield event

    async def GetDecision(self, request: api.GetDecisionRequest, context: object) -> api.Decision:
        tenant, attempt_id = CALLER.get().tenant, checks.text(request.id, "id", 128)

        def fetch(tx: Connection) -> Result:
            verdict = attempts.verdict_of(tx, tenant, attempt_id)
            return Result(verdict, token_for(tx, self._gateway, verdict))

        return messages.decision(await self._gateway.database.read(fetch), diagnostics=False)

    async def GetSigningKeys(
        self, request: api.GetSigningKeysRequest, context: object
    ) -> api.GetSigningKeysResponse:
        jwks = await self._gateway.database.read(
            signing_keys.published, self._gateway.keyring, CALLER.get().tenant
        )
        return api.GetSigningKeysResponse(jwks=jwks)

    async def _login(self, config: api.AuthenticateRequest | api.AuthenticateConfig) -> Login:
        challenge_id = checks.text(config.challenge_id, "challenge_id", 128)
        totp_code = checks.text(config.totp_code, "totp_code", 16, required=False)
        caller = _caller(config.diagnostics)
        return await self._gateway.database.read(
            Login.answering, self._gateway, caller, challenge_id, totp_code
        )

    async def _verification(self, config: api.VerifyConfig) -> Login:
        name = checks.user_id(config.user_id)
        request_id = checks.text(config.request_id, "request_id", 128, required=False)
        if request_id.startswith(challenges.ID_PREFIX):
            raise checks.invalid(f"A verification's request_id may not start with {challenges.ID_PREFIX!r}.")
        caller = _caller(config.diagnostics)
        return await self._gateway.database.read(Login.verifying, self._gateway, caller, name, request_id)


def _caller(diagnostics: bool) -> Caller:
    caller = CALLER.get()
    if diagnostics:
        caller.require(SCOPE_DIAGNOSTICS, to="see diagnostics")
    return caller


def _turns(asked: Factors, separate: bool) -> tuple[float, ...]:
    if Factors.CODE not in asked:
        return (_AFTER_ANSWER,)
    return (_AFTER_ANSWER, _WITH_CODE) if separate and Factors.ANSWER in asked else (_WITH_CODE,)
