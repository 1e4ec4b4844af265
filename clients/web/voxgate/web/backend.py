"""The page's calls to Voxgate, all through the public SDK. The API key and the token stay on this side.

It trusts whoever sits at this machine. A real application lets only a signed-in person enrol, enrol
again or be erased, and never shows diagnostics to the person who is logging in.
"""

from collections.abc import AsyncIterator
from dataclasses import dataclass

from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message

from voxgate.client import ApiError, AsyncClient, Decision, pcm16
from voxgate.web.browser import Form, Json, Line

_MAX_ROUNDS = 2


@dataclass(frozen=True)
class Backend:
    voxgate: AsyncClient

    async def user(self, form: Form) -> Json:
        return _json(await self.voxgate.user(form.get("user", str)))

    async def erase(self, form: Form) -> Json:
        await self.voxgate.delete(form.get("user", str))
        return {}

    async def enroll(self, form: Form, line: Line) -> Json:
        user = await self.voxgate.enroll_stream(
            form.get("user", str),
            line.audio(),
            format=pcm16(form.get("sampleRate", int)),
            consent=form.get("consent", bool),
            questions={form.get("question", str): form.get("answer", str)},
            language=form.get("language", str),
            replace=form.get("replace", bool),
            on_progress=lambda progress: line.tell({"progress": _json(progress)}),
        )
        return _json(user)

    async def challenge(self, form: Form) -> Json:
        return _json(await self.voxgate.challenge(form.get("user", str)))

    async def log_in(self, form: Form, line: Line) -> Json:
        async def turn(index: int) -> AsyncIterator[bytes]:
            line.tell({"round": index})
            async for chunk in line.audio():
                yield chunk

        async def decide(diagnostics: bool) -> Decision:
            return await self.voxgate.authenticate_stream(
                form.get("challenge", str),
                *map(turn, range(min(form.get("rounds", int), _MAX_ROUNDS))),
                format=pcm16(form.get("sampleRate", int)),
                diagnostics=diagnostics,
            )

        try:
            decision = await decide(diagnostics=True)
        except ApiError as error:
            if error.reason != "SCOPE_MISSING":
                raise
            # That refusal came before any audio was taken, so the challenge is still good.
            decision = await decide(diagnostics=False)
        evidence = decision.diagnostics and _json(decision.diagnostics)
        return {"outcome": decision.outcome, "problem": decision.problem, "diagnostics": evidence}


def _json(message: Message) -> Json:
    return MessageToDict(message, always_print_fields_with_no_presence=True)
