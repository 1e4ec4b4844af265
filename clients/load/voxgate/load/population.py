"""The made-up users that a load logs in as. Several may share one real voice."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from itertools import count

from voxgate.client import ApiError, AsyncClient
from voxgate.load.voices import Voice

QUESTION, ANSWER = "What is your member number?", "530719"

_AT_ONCE = 4


@dataclass(frozen=True)
class Member:
    user_id: str
    voice: Voice

    @property
    def questions(self) -> dict[str, str]:
        return {QUESTION: ANSWER} if self.voice.digits else {}


@dataclass
class Population:
    voices: Sequence[Voice]
    members: list[Member] = field(default_factory=list)
    """Every user whose enrolment was asked for, whatever came of it."""
    prefix: str = field(default_factory=lambda: f"load-{secrets.token_hex(4)}")

    def __post_init__(self) -> None:
        self._numbers = count()

    def newcomer(self) -> Member:
        number = next(self._numbers)
        self.members.append(Member(f"{self.prefix}-{number}", self.voices[number % len(self.voices)]))
        return self.members[-1]

    async def grow(self, client: AsyncClient, users: int) -> None:
        await _each(users, lambda: enroll(client, self.newcomer()))

    async def erase(self, client: AsyncClient) -> None:
        async def erase_one() -> None:
            try:
                await client.delete(self.members.pop().user_id)
            except ApiError as error:
                if error.reason != "USER_NOT_FOUND":
                    raise

        await _each(len(self.members), erase_one)


async def enroll(client: AsyncClient, member: Member) -> None:
    recordings = [clip.audio() for clip in member.voice.enrollment]
    await client.enroll(
        member.user_id, *recordings, consent=True, questions=member.questions, language=member.voice.language
    )


async def _each(times: int, act: Callable[[], Awaitable[None]]) -> None:
    """A few at once. After an error, those under way finish and no more begin."""
    turns, errors = iter(range(times)), list[ApiError]()

    async def work() -> None:
        try:
            while not errors and next(turns, None) is not None:
                await act()
        except ApiError as error:
            errors.append(error)

    await asyncio.gather(*(work() for _ in range(_AT_ONCE)))
    if errors:
        raise errors[0]
