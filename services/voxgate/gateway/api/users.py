"""UserService."""

from collections.abc import AsyncIterator, Callable
from datetime import timedelta
from typing import Any

from sqlalchemy import Connection

from voxgate.gateway import checks, erasure, totp, voiceprints
from voxgate.gateway.api import messages
from voxgate.gateway.api.paging import Page
from voxgate.gateway.api.streams import events_of, opening
from voxgate.gateway.enrollment import MAX_QUESTIONS, Enrollment, read_question
from voxgate.gateway.gateway import CALLER, Caller, Gateway
from voxgate.gateway.intake import Intake
from voxgate.gateway.store import attempts, audit, challenges, users, voices
from voxgate.gateway.store.users import User
from voxgate.internal.v1.speech_pb2 import Voiceprint
from voxgate.runtime.errors import AlreadyExists, NotFound
from voxgate.v1 import users_pb2 as api
from voxgate.v1 import users_pb2_grpc
from voxgate.v1.admin_pb2 import SCOPE_ADMIN


class UserService(users_pb2_grpc.UserServiceServicer):
    def __init__(self, gateway: Gateway) -> None:
        self._gateway, self._keyring = gateway, gateway.keyring

    async def Enroll(self, request: api.EnrollRequest, context: object) -> api.User:
        if not request.recordings:
            raise checks.invalid("recordings is required.")
        return await self._enroll(request.config, Intake.of(voiceprints.ENROLLMENT, request.recordings))

    async def EnrollStream(
        self, request_iterator: AsyncIterator[api.EnrollStreamRequest], context: object
    ) -> AsyncIterator[api.EnrollStreamResponse]:
        idle, intake = self._gateway.settings.idle_seconds, Intake(voiceprints.ENROLLMENT)
        first = await opening(request_iterator, idle)
        target, least = voiceprints.TARGET_SPEECH_SECONDS, voiceprints.MINIMUM_SPEECH_SECONDS

        async def enroll(emit: Callable[[api.EnrollStreamResponse], None]) -> api.EnrollStreamResponse:
            def report(seconds: float) -> None:
                progress = api.Progress(speech_seconds=seconds, target_seconds=target, minimum_seconds=least)
                emit(api.EnrollStreamResponse(progress=progress))

            with intake.fed_by(first, request_iterator, idle):
                return api.EnrollStreamResponse(user=await self._enroll(first.config, intake, report))

        async with events_of(enroll) as events:
            async for event in events:
                yield event

    async def GetUser(self, request: api.GetUserRequest, context: object) -> api.User:
        return await self._gateway.database.read(
            self._describe, CALLER.get(), checks.user_id(request.user_id)
        )

    async def ListUsers(self, request: api.ListUsersRequest, context: object) -> api.ListUsersResponse:
        caller, page, idle_since = CALLER.get(), Page.asked_by(request), None
        if request.HasField("expiring_before"):
            expiry = checks.time(request.expiring_before, "expiring_before")
            idle_since = expiry - timedelta(days=caller.policy.idle_expiry_days)

        def fetch(tx: Connection) -> list[api.User]:
            found = users.after(tx, self._keyring, caller.tenant, page.after, page.size, idle_since)
            return messages.users(tx, self._gateway, caller, found)

        listed = await self._gateway.database.read(fetch)
        return api.ListUsersResponse(
            users=listed, next_page_token=page.next_token(listed, lambda user: user.id)
        )

    async def SetQuestion(self, request: api.SetQuestionRequest, context: object) -> api.User:
        caller, question = CALLER.get(), read_question(request.question)
        language = (await self.GetUser(api.GetUserRequest(user_id=request.user_id), context)).language
        await (await self._gateway.workers(caller)).vet_answers(language, question.answers)

        def change(tx: Connection, user: User) -> None:
            # A second question is a second way in, so adding one is as grave as replacing one.
            if user.questions:
                caller.require(SCOPE_ADMIN, to="change the questions of a user who has some")
            questions = {present.text: present for present in user.questions}
            replacing = question.text in questions
            if replacing and not request.replace:
                raise AlreadyExists(
                    "REPLACE_REQUIRED", "The user has this question. To change it, set `replace`."
                )
            questions[question.text] = question
            checks.within(len(questions), "The number of a user's questions", 1, MAX_QUESTIONS)
            users.set_questions(tx, user, list(questions.values()))
            audit.record(tx, caller, "question.replaced" if replacing else "question.added", user.name)

        return await self._change_user(request, change)

    async def DeleteQuestion(self, request: api.DeleteQuestionRequest, context: object) -> api.User:
        caller = CALLER.get()

        def change(tx: Connection, user: User) -> None:
            others = [question for question in user.questions if question.text != request.text.strip()]
            if len(others) == len(user.questions):
                raise NotFound("NOT_FOUND", "The user has no question with this text.")
            users.set_questions(tx, user, others)
            audit.record(tx, caller, "question.deleted", user.name)

        return await self._change_user(request, change)

    async def ProvisionTotp(
        self, request: api.ProvisionTotpRequest, context: object
    ) -> api.ProvisionTotpResponse:
        caller, name = CALLER.get(), checks.user_id(request.user_id)
        if request.replace:
            caller.require(SCOPE_ADMIN, to="reset a TOTP secret")

        def provision(tx: Connection) -> api.ProvisionTotpResponse:
            user = users.get_enrolled(tx, self._keyring, caller.tenant, name, lock=True)
            if user.totp_secret and not request.replace:
                raise AlreadyExists(
                    "REPLACE_REQUIRED", "The user has a TOTP secret. To reset it, set `replace`."
                )
            secret, uri = totp.new_secret(user)
            users.set_totp_secret(tx, user, secret)
            audit.record(tx, caller, "totp.reset" if user.totp_secret else "totp.provisioned", name)
            return api.ProvisionTotpResponse(uri=uri)

        return await self._gateway.write_once(request, api.ProvisionTotpResponse, provision, name)

    async def UnlockUser(self, request: api.UnlockUserRequest, context: object) -> api.User:
        caller = CALLER.get()

        def change(tx: Connection, user: User) -> None:
            attempts.clear(tx, user)
            challenges.forget_unanswered(tx, user)
            audit.record(tx, caller, "user.unlocked", user.name)

        return await self._change_user(request, change)

    async def OptOutUser(self, request: api.OptOutUserRequest, context: object) -> api.User:
        caller, name, erased = CALLER.get(), checks.user_id(request.user_id), list[Voiceprint]()

        def opt_out(tx: Connection) -> api.User:
            while not users.create(tx, self._keyring, caller.tenant, name):
                erased.extend(erasure.erase(tx, self._keyring, caller.tenant, name))
            audit.record(tx, caller, "user.opted_out", name)
            return self._describe(tx, caller, name)

        user = await self._gateway.write_once(request, api.User, opt_out, name)
        await erasure.forget(self._gateway, erased)
        return user

    async def ExportUser(self, request: api.ExportUserRequest, context: object) -> api.ExportUserResponse:
        caller, name = CALLER.get(), checks.user_id(request.user_id)

        def export(tx: Connection) -> api.ExportUserResponse:
            user = users.get(tx, self._keyring, caller.tenant, name, lock=True)
            audit.record(tx, caller, "user.exported", name)
            (described,) = messages.users(tx, self._gateway, caller, [user])
            for message, question in zip(described.questions, user.questions, strict=True):
                message.answers.extend(question.answers)
            prints = voices.voiceprints_of(tx, user)
            return api.ExportUserResponse(
                user=described,
                recordings=voices.recordings_of(tx, user),
                voiceprints=[
                    api.ExportedVoiceprint(scorer=p.scorer, model=p.model, data=p.data) for p in prints
                ],
                events=audit.newest(tx, caller.tenant, name, before=None, limit=None),
            )

        return await self._gateway.database.write(export)

    async def DeleteUser(self, request: api.DeleteUserRequest, context: object) -> api.DeleteUserResponse:
        caller, name, erased = CALLER.get(), checks.user_id(request.user_id), list[Voiceprint]()

        def delete(tx: Connection) -> api.DeleteUserResponse:
            erased.extend(erasure.erase(tx, self._keyring, caller.tenant, name))
            audit.record(tx, caller, "user.deleted", name)
            return api.DeleteUserResponse()

        reply = await self._gateway.write_once(request, api.DeleteUserResponse, delete)
        await erasure.forget(self._gateway, erased)
        return reply

    async def _enroll(
        self, config: api.EnrollConfig, intake: Intake, on_speech: Callable[[float], object] = float
    ) -> api.User:
        gateway, caller, replaced = self._gateway, CALLER.get(), list[Voiceprint]()
        enrollment = Enrollment.asked_by(gateway, caller, config)
        write = gateway.write_of(config, api.User, enrollment.name)
        if earlier := await gateway.database.read(write.earlier_reply):
            return earlier
        voice = await enrollment.build(intake, on_speech)
        recordings = intake.recordings()

        def store(tx: Connection) -> api.User:
            replaced.extend(enrollment.store(tx, voice, recordings))
            return self._describe(tx, caller, enrollment.name)

        user = await gateway.database.write(write.once, store)
        await erasure.forget(gateway, replaced)
        return user

    async def _change_user(self, request: Any, change: Callable[[Connection, User], None]) -> api.User:
        caller, name = CALLER.get(), checks.user_id(request.user_id)

        def changed(tx: Connection) -> api.User:
            change(tx, users.get_enrolled(tx, self._keyring, caller.tenant, name, lock=True))
            return self._describe(tx, caller, name)

        return await self._gateway.write_once(request, api.User, changed, name)

    def _describe(self, tx: Connection, caller: Caller, name: str) -> api.User:
        user = users.get(tx, self._keyring, caller.tenant, name)
        return messages.users(tx, self._gateway, caller, [user])[0]
