"""Each call of the SDK as plain data, written once for both clients."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, TypeVar

from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from voxgate.client.audio import Recording, recordings
from voxgate.client.results import Decision, Level
from voxgate.client.times import timestamp
from voxgate.v1 import admin_pb2, authentication_pb2, operator_pb2, users_pb2
from voxgate.v1.users_pb2 import Consent, User

Result = TypeVar("Result")
Reply = TypeVar("Reply", bound=Message)
Answers = str | Sequence[str]

_METHODS = {
    method.input_type: method
    for module in (users_pb2, authentication_pb2, admin_pb2, operator_pb2)
    for service in module.DESCRIPTOR.services_by_name.values()
    for method in service.methods
}


def method_for(request: Message) -> tuple[str, Any, Any]:
    """The path, serialiser and parser of the method that takes this kind of request."""
    method = _METHODS[request.DESCRIPTOR]
    path = f"/{method.containing_service.full_name}/{method.name}"
    return path, type(request).SerializeToString, GetMessageClass(method.output_type).FromString


@dataclass(frozen=True)
class Call(Generic[Result]):
    request: Message
    read: Callable[[Any], Result]


def call(request: Message, reply_type: type[Reply]) -> Call[Reply]:
    """Makes any unary call of the API, such as `call(ListKeysRequest(), ListKeysResponse)`."""

    def read(reply: Message) -> Reply:
        if not isinstance(reply, reply_type):
            raise TypeError(f"{type(request).__name__} is answered with {type(reply).__name__}.")
        return reply

    return Call(request, read)


def enroll(
    user_id: str,
    *audio: Recording,
    consent: bool | Consent,
    questions: Mapping[str, Answers] | None = None,
    language: str = "",
    replace: bool = False,
    request_id: str = "",
) -> Call[User]:
    """Creates a user from about 20 s of their speech. `questions` maps each to its accepted answers."""
    config = enroll_config(user_id, consent, questions, language, replace, request_id)
    return call(users_pb2.EnrollRequest(config=config, recordings=recordings(audio)), User)


def challenge(
    user_id: str,
    *,
    level: Level | None = None,
    require_totp: bool = False,
    audience: str = "",
    transaction_id: str = "",
    request_id: str = "",
) -> Call[authentication_pb2.Challenge]:
    """What the person must say: show or speak the `prompt` of each of its `rounds`."""
    request = authentication_pb2.CreateChallengeRequest(
        user_id=user_id,
        level=Level(level).number if level else authentication_pb2.LEVEL_UNSPECIFIED,
        require_totp=require_totp,
        audience=audience,
        transaction_id=transaction_id,
        request_id=request_id,
    )
    return call(request, authentication_pb2.Challenge)


def authenticate(
    challenge_id: str, *turns: Recording, totp_code: str = "", diagnostics: bool = False
) -> Call[Decision]:
    """Decides a login from one recording a round, or two: the answer, then the code."""
    request = authentication_pb2.AuthenticateRequest(
        challenge_id=challenge_id, turns=recordings(turns), totp_code=totp_code, diagnostics=diagnostics
    )
    return Call(request, Decision.of)


def verify(
    user_id: str, audio: Recording, *, diagnostics: bool = False, request_id: str = ""
) -> Call[Decision]:
    """Checks the voice alone, on any words. A recording of the user passes, so it gives no token."""
    config = authentication_pb2.VerifyConfig(user_id=user_id, diagnostics=diagnostics, request_id=request_id)
    return Call(authentication_pb2.VerifyRequest(config=config, audio=recordings([audio])[0]), Decision.of)


def decision(decision_id: str) -> Call[Decision]:
    """A decision whose reply was lost, by its challenge's id or a verification's request id."""
    return Call(authentication_pb2.GetDecisionRequest(id=decision_id), Decision.of)


def signing_keys() -> Call[str]:
    """The JSON Web Key Set that `voxgate.client.tokens.verify_token` takes."""
    return Call(authentication_pb2.GetSigningKeysRequest(), lambda reply: str(reply.jwks))


def user(user_id: str) -> Call[User]:
    """A user's state: enrolled or opted out, locked until when, and their questions."""
    return call(users_pb2.GetUserRequest(user_id=user_id), User)


def users(
    *, page_token: str = "", page_size: int = 0, expiring_before: datetime | None = None
) -> Call[users_pb2.ListUsersResponse]:
    """A page of users."""
    request = users_pb2.ListUsersRequest(
        page_token=page_token, page_size=page_size, expiring_before=timestamp(expiring_before)
    )
    return call(request, users_pb2.ListUsersResponse)


def set_question(
    user_id: str, text: str, answers: Answers, *, replace: bool = False, request_id: str = ""
) -> Call[User]:
    """Adds a question, or with `replace` changes its answers."""
    request = users_pb2.SetQuestionRequest(
        user_id=user_id, question=_question(text, answers), replace=replace, request_id=request_id
    )
    return call(request, User)


def delete_question(user_id: str, text: str, *, request_id: str = "") -> Call[User]:
    """Removes a question, named by its text."""
    return call(users_pb2.DeleteQuestionRequest(user_id=user_id, text=text, request_id=request_id), User)


def provision_totp(user_id: str, *, replace: bool = False, request_id: str = "") -> Call[str]:
    """A new TOTP secret as an otpauth:// URI."""
    request = users_pb2.ProvisionTotpRequest(user_id=user_id, replace=replace, request_id=request_id)
    return Call(request, lambda reply: str(reply.uri))


def unlock(user_id: str, *, request_id: str = "") -> Call[User]:
    """Clears a user's failed attempts."""
    return call(users_pb2.UnlockUserRequest(user_id=user_id, request_id=request_id), User)


def opt_out(user_id: str, *, request_id: str = "") -> Call[User]:
    """Erases the user's data, and refuses to enrol them until told to `replace`."""
    return call(users_pb2.OptOutUserRequest(user_id=user_id, request_id=request_id), User)


def export(user_id: str) -> Call[users_pb2.ExportUserResponse]:
    """All that is stored about a user, answers and audio included."""
    return call(users_pb2.ExportUserRequest(user_id=user_id), users_pb2.ExportUserResponse)


def delete(user_id: str, *, request_id: str = "") -> Call[None]:
    """Erases a user. Only the audit trail remains."""
    return Call(users_pb2.DeleteUserRequest(user_id=user_id, request_id=request_id), lambda _: None)


def enroll_config(
    user_id: str,
    consent: bool | Consent,
    questions: Mapping[str, Answers] | None,
    language: str,
    replace: bool,
    request_id: str,
) -> users_pb2.EnrollConfig:
    return users_pb2.EnrollConfig(
        user_id=user_id,
        consent=consent if isinstance(consent, Consent) else Consent() if consent is True else None,
        questions=[_question(text, answers) for text, answers in (questions or {}).items()],
        language=language,
        replace=replace,
        request_id=request_id,
    )


def _question(text: str, answers: Answers) -> users_pb2.Question:
    return users_pb2.Question(text=text, answers=[answers] if isinstance(answers, str) else answers)
