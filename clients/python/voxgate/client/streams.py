"""Each streaming call of the SDK as a state machine that does no I/O, written once for both clients."""

from collections.abc import AsyncIterable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic

import grpc

from voxgate.client.calls import Answers, Result, enroll_config
from voxgate.client.errors import ApiError
from voxgate.client.results import Decision
from voxgate.v1 import authentication_pb2, users_pb2
from voxgate.v1.audio_pb2 import AudioFormat
from voxgate.v1.users_pb2 import Consent, Progress, User

Chunks = Iterable[bytes] | AsyncIterable[bytes]
"""Audio as it comes, cut anywhere. Only the asyncio client takes an async iterable."""


@dataclass
class Conversation(Generic[Result]):
    opening: Any
    turns: Sequence[Chunks]
    read: Callable[[Any], Result]
    on_progress: Callable[[Progress], object] | None = None
    wanted_turn: int = 0
    """Voxgate has heard all that it needs of the turns before this one."""
    failure: BaseException | None = None
    """What a source of audio raised. gRPC would hide it behind CANCELLED."""

    @property
    def satisfied(self) -> bool:
        """Voxgate wants no more audio."""
        return self.wanted_turn >= len(self.turns)

    def next_turn(self) -> Any:
        return type(self.opening)(format=self.opening.format)

    def audio(self, chunk: bytes) -> Any:
        return type(self.opening)(audio=chunk)

    def hear(self, response: Any) -> Result | None:
        kind = response.WhichOneof("event")
        if kind == "listening":
            self.wanted_turn = response.listening.turn
        elif kind == "progress":
            if response.progress.speech_seconds >= response.progress.target_seconds:
                self.wanted_turn = len(self.turns)
            if self.on_progress:
                self.on_progress(response.progress)
        elif kind:
            return self.read(getattr(response, kind))
        return None

    def error(self, failure: grpc.RpcError | None) -> BaseException:
        if self.failure or failure:
            return self.failure or ApiError.of(failure)
        return ApiError(grpc.StatusCode.UNAVAILABLE, "UNAVAILABLE", "The stream ended with no result.")


def enroll_stream(
    user_id: str,
    audio: Chunks,
    *,
    format: AudioFormat,
    consent: bool | Consent,
    questions: Mapping[str, Answers] | None = None,
    language: str = "",
    replace: bool = False,
    request_id: str = "",
    on_progress: Callable[[Progress], object] | None = None,
) -> Conversation[User]:
    """Enrols from live audio, and stops taking it once there is enough speech."""
    config = enroll_config(user_id, consent, questions, language, replace, request_id)
    opening = users_pb2.EnrollStreamRequest(config=config, format=format)
    return Conversation(opening, [audio], lambda user: user, on_progress)


def authenticate_stream(
    challenge_id: str,
    *turns: Chunks,
    format: AudioFormat,
    separate_turns: bool = False,
    totp_code: str = "",
    diagnostics: bool = False,
) -> Conversation[Decision]:
    """Decides a login from live audio, and returns when the person has finished.

    Give one source of audio a round, or with `separate_turns` two: the answer, then the code. A source
    is first read when its turn begins, so a generator can play that turn's prompt before it yields.
    """
    config = authentication_pb2.AuthenticateConfig(
        challenge_id=challenge_id, separate_turns=separate_turns, totp_code=totp_code, diagnostics=diagnostics
    )
    return Conversation(
        authentication_pb2.AuthenticateStreamRequest(config=config, format=format), turns, Decision.of
    )


def verify_stream(
    user_id: str,
    audio: Chunks,
    *,
    format: AudioFormat,
    speech_seconds: float = 0,
    diagnostics: bool = False,
    request_id: str = "",
    on_progress: Callable[[Progress], object] | None = None,
) -> Conversation[Decision]:
    """Checks the voice alone, once `speech_seconds` of speech (6 by default) have been gathered."""
    config = authentication_pb2.VerifyConfig(
        user_id=user_id, speech_seconds=speech_seconds, diagnostics=diagnostics, request_id=request_id
    )
    opening = authentication_pb2.VerifyStreamRequest(config=config, format=format)
    return Conversation(opening, [audio], Decision.of, on_progress)
