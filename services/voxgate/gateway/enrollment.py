"""Enrolment. All is checked and built first, then stored in one transaction."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import Connection

from voxgate.gateway import checks, voiceprints
from voxgate.gateway.gateway import Caller, Gateway
from voxgate.gateway.intake import Intake
from voxgate.gateway.store import attempts, audit, tenants, users, voices
from voxgate.gateway.store.schema import now
from voxgate.gateway.store.users import Question, User
from voxgate.gateway.voiceprints import Voice
from voxgate.internal.v1.speech_pb2 import Voiceprint
from voxgate.runtime.errors import AlreadyExists, FailedPrecondition
from voxgate.runtime.limits import MAX_ANSWER_LENGTH, MAX_ANSWERS
from voxgate.runtime.speech import Seconds
from voxgate.v1 import users_pb2
from voxgate.v1.admin_pb2 import SCOPE_ADMIN
from voxgate.v1.audio_pb2 import Audio

MAX_QUESTIONS = 10
_CLOCK_SKEW = timedelta(minutes=5)


@dataclass(frozen=True)
class Enrollment:
    gateway: Gateway
    caller: Caller
    name: str
    language: str
    questions: Sequence[Question]
    consented_at: datetime
    consent_reference: str
    replace: bool

    @classmethod
    def asked_by(cls, gateway: Gateway, caller: Caller, config: users_pb2.EnrollConfig) -> "Enrollment":
        name, consent = checks.user_id(config.user_id), config.consent
        if not config.HasField("consent"):
            raise FailedPrecondition(
                "CONSENT_REQUIRED", "Enrolment needs the person's consent to be recorded."
            )
        consented_at = checks.time(consent.time, "consent.time") if consent.HasField("time") else now()
        if consented_at > now() + _CLOCK_SKEW:
            raise checks.invalid("consent.time is in the future.")
        if config.language not in ("", *checks.LANGUAGES):
            raise checks.invalid("language must be en or zh.")
        checks.within(len(config.questions), "The number of questions", 0, MAX_QUESTIONS)
        questions = [read_question(question) for question in config.questions]
        if len({question.text for question in questions}) < len(questions):
            raise checks.invalid("Two questions have the same text.")
        if config.replace:
            caller.require(SCOPE_ADMIN, to="replace an enrolment")
        reference = checks.text(consent.reference, "consent.reference", 200, required=False)
        return cls(gateway, caller, name, config.language, questions, consented_at, reference, config.replace)

    async def build(self, intake: Intake, on_speech: Callable[[Seconds], object]) -> Voice:
        """Refuses what it can before the person has spoken."""
        present = await self.gateway.database.read(
            users.find, self.gateway.keyring, self.caller.tenant, self.name
        )
        self._require_permitted(present)
        workers = await self.gateway.workers(self.caller, intake.plan.wall_seconds + 60)
        for question in self.questions or (present.questions if present else ()):
            await workers.vet_answers(
                self.language or (present.language if present else "en"), question.answers
            )
        on_speech(0)
        return await voiceprints.build(workers, intake, on_speech)

    def store(self, tx: Connection, voice: Voice, recordings: Sequence[Audio]) -> list[Voiceprint]:
        """Returns the voiceprints that it replaced."""
        caller, keyring, time = self.caller, self.gateway.keyring, now()
        is_new = users.create(tx, keyring, caller.tenant, self.name)
        user = users.get(tx, keyring, caller.tenant, self.name, lock=True)
        self._require_permitted(None if is_new else user)
        replaced = voices.voiceprints_of(tx, user)
        voices.replace(
            tx, user, voice.voiceprints, recordings if tenants.keeps_audio(tx, caller.tenant) else []
        )
        users.set_questions(tx, user, self.questions or user.questions)
        users.change(
            tx,
            user,
            language=self.language or user.language,
            consented_at=self.consented_at,
            consent_reference=self.consent_reference,
            enrolled_at=time,
            active_at=time,
            speech_seconds=voice.speech_seconds,
        )
        attempts.clear(tx, user)
        audit.record(
            tx,
            caller,
            "user.enrolled" if is_new else "user.replaced",
            self.name,
            consent=self.consented_at.isoformat(timespec="seconds"),
            consent_reference=self.consent_reference,
            questions=len(self.questions),
        )
        return replaced

    def _require_permitted(self, present: User | None) -> None:
        if present is None or self.replace:
            return
        if present.enrolled_at is None:
            message = f"User {self.name!r} has opted out. With their new consent, enrol with `replace`."
            raise FailedPrecondition("USER_OPTED_OUT", message)
        raise AlreadyExists(
            "REPLACE_REQUIRED", f"User {self.name!r} is enrolled. To enrol again, set `replace`."
        )


def read_question(message: users_pb2.Question) -> Question:
    checks.within(len(message.answers), "The number of a question's answers", 1, MAX_ANSWERS)
    answers = tuple(checks.text(answer.strip(), "An answer", MAX_ANSWER_LENGTH) for answer in message.answers)
    return Question(checks.text(message.text.strip(), "A question's text", 200), answers)
