"""What each level asks of a person."""

from enum import IntFlag

from voxgate.runtime.errors import FailedPrecondition, InvalidArgument
from voxgate.v1 import authentication_pb2 as api


class Factors(IntFlag):
    """What is asked beyond the voice. The numbers are stored."""

    NONE = 0
    ANSWER = 1
    CODE = 2
    SECOND_ROUND = 4
    TOTP = 8

    @property
    def rounds(self) -> int:
        return 2 if Factors.SECOND_ROUND in self else 1


_ASKED = {
    api.LEVEL_VOICE_ONLY: Factors.NONE,
    api.LEVEL_ANSWER_ONLY: Factors.ANSWER,
    api.LEVEL_CODE: Factors.CODE,
    api.LEVEL_STANDARD: Factors.ANSWER | Factors.CODE,
    api.LEVEL_HIGH: Factors.ANSWER | Factors.CODE | Factors.SECOND_ROUND,
}


def factors_of(level: api.Level.ValueType, totp: bool = False) -> Factors:
    return _ASKED[level] | (Factors.TOTP if totp else Factors.NONE)


def name_of(level: api.Level.ValueType) -> str:
    return api.Level.Name(level).removeprefix("LEVEL_").lower()


def choose(asked: api.Level.ValueType, minimum: api.Level.ValueType) -> api.Level.ValueType:
    """A level that can be replayed is never chosen by default."""
    if asked == api.LEVEL_UNSPECIFIED:
        return api.LEVEL_STANDARD if minimum == api.LEVEL_ANSWER_ONLY else minimum
    if not _ASKED.get(asked):
        raise InvalidArgument(
            "INVALID_REQUEST", "A challenge's level is answer_only, code, standard or high."
        )
    if asked < minimum:
        message = f"Level {name_of(asked)} is below the tenant's minimum, {name_of(minimum)}."
        raise FailedPrecondition("LEVEL_NOT_ALLOWED", message)
    return asked
