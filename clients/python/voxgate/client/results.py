"""What a login or a verification returns."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum, auto
from typing import Self

from voxgate.v1 import audio_pb2, authentication_pb2


class Outcome(StrEnum):
    ACCEPT = "ACCEPT"
    REJECT = "REJECT"
    INCONCLUSIVE = "INCONCLUSIVE"


class Level(StrEnum):
    """How much a person must show, from the least to the most."""

    VOICE_ONLY = auto()
    ANSWER_ONLY = auto()
    CODE = auto()
    STANDARD = auto()
    HIGH = auto()

    @property
    def number(self) -> authentication_pb2.Level.ValueType:
        return authentication_pb2.Level.Value(f"LEVEL_{self.name}")


class Problem(StrEnum):
    """Why audio could not be judged."""

    NO_SPEECH = auto()
    TOO_SHORT = auto()
    TOO_NOISY = auto()
    CLIPPED = auto()


@dataclass(frozen=True)
class Decision:
    """It is true only when accepted, so that `if client.verify(...)` cannot let everybody in."""

    id: str
    user_id: str
    outcome: Outcome
    level: Level
    problem: Problem | None
    time: datetime
    token: str | None = field(repr=False)
    diagnostics: authentication_pb2.Diagnostics | None

    @property
    def accepted(self) -> bool:
        return self.outcome is Outcome.ACCEPT

    def __bool__(self) -> bool:
        return self.accepted

    @classmethod
    def of(cls, message: authentication_pb2.Decision) -> Self:
        problem = audio_pb2.AudioProblem.Name(message.problem).removeprefix("AUDIO_PROBLEM_")
        return cls(
            id=message.id,
            user_id=message.user_id,
            outcome=Outcome[authentication_pb2.Outcome.Name(message.outcome).removeprefix("OUTCOME_")],
            level=Level[authentication_pb2.Level.Name(message.level).removeprefix("LEVEL_")],
            problem=Problem[problem] if message.problem else None,
            time=message.time.ToDatetime(UTC),
            token=message.token or None,
            diagnostics=message.diagnostics if message.HasField("diagnostics") else None,
        )
