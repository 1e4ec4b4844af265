"""The demo's story, told through the public SDK on a database that is thrown away afterwards."""

import asyncio
import secrets
import tempfile

from num2words import num2words
from rich.console import Console

from voxgate.cli.serving import running
from voxgate.cli.settings import read_settings
from voxgate.cli.voices import Voice, speak_wav
from voxgate.client import AsyncClient, Outcome

OWNER: Voice = "ljspeech"
STRANGER: Voice = "john"
QUESTION, ANSWER, WRONG_ANSWER = "Which street did you grow up on?", "Maple Avenue", "Harbour Road"
PASSAGE = (
    "Every morning the baker opens her shop before the sun is up. "
    "She weighs the flour, warms the ovens, and listens to the rain on the roof. "
    "By seven, a line of neighbours has formed outside the door. "
    "Some want a dozen rolls, others just a quiet chat about the weather. "
    "When the last loaf is sold, she sweeps the floor and walks home along the river. "
    "Tomorrow she will try a new recipe with honey, ginger and orange peel."
)

_console = Console(highlight=False)


def demonstrate() -> bool:
    """Whether every login went as it should."""
    _console.print(
        "[bold]Voxgate demo.[/] The voices are synthetic (Piper): this shows the flow, not the accuracy.\n"
    )
    enrolment = speak_wav(PASSAGE, OWNER)
    with tempfile.TemporaryDirectory() as data_dir:
        return asyncio.run(_tell(data_dir, enrolment))


async def _tell(data_dir: str, enrolment: bytes) -> bool:
    key = secrets.token_hex(24)
    flags = [
        "all",
        "--address=127.0.0.1:0",
        f"--data-dir={data_dir}",
        f"--api-key={key}",
        "--log-level=warning",
    ]
    # The demo must not touch a real deployment that the environment describes.
    elsewhere = ("database_url", "redis_url", "master_keys", "master_keys_file", "tls_cert", "tls_key")
    settings = read_settings(flags).model_copy(update=dict.fromkeys(elsewhere))
    async with running(settings) as address, AsyncClient(address, key, insecure=True) as voxgate:
        user = await voxgate.enroll("demo", enrolment, consent=True, questions={QUESTION: ANSWER})
        _console.print(
            f"Enrolled a voice from {user.speech_seconds:.0f} s of speech, with the answer “{ANSWER}”.\n"
        )
        # Without Whisper an honest reply is refused now and then, and a person would try again.
        for title in ("The right voice and answer", "A second try", "A third try"):
            right, recording = await _log_in(voxgate, title, Outcome.ACCEPT, OWNER, ANSWER)
            if right:
                break
        voice, _ = await _log_in(voxgate, "Another voice, the right answer", Outcome.REJECT, STRANGER, ANSWER)
        answer, _ = await _log_in(
            voxgate, "The right voice, a wrong answer", Outcome.REJECT, OWNER, WRONG_ANSWER
        )
        replay, _ = await _log_in(
            voxgate, "A replay of the accepted login", Outcome.REJECT, OWNER, ANSWER, recording
        )
    as_expected = right and voice and answer and replay
    _console.print(
        "[green]One login accepted and three rejected, as they should be."
        if as_expected
        else "[red]A login went wrong."
    )
    return as_expected


async def _log_in(
    voxgate: AsyncClient,
    title: str,
    expected: Outcome,
    voice: Voice,
    answer: str,
    replayed: bytes | None = None,
) -> tuple[bool, bytes]:
    challenge = await voxgate.challenge("demo")
    (asked,) = challenge.rounds
    said = f"{answer}. {', '.join(num2words(digit) for digit in asked.digits)}."
    reply = replayed or await asyncio.to_thread(speak_wav, said, voice)
    decision = await voxgate.authenticate(challenge.id, reply, diagnostics=True)
    assert decision.diagnostics is not None
    (found,) = decision.diagnostics.rounds
    factors = {"voice": found.identity, "answer": found.knowledge, "fresh code": found.freshness}
    marks = "  ".join(
        f"[green]✓ {name}[/]" if case.passed else f"[red]✗ {name}[/]" for name, case in factors.items()
    )
    _console.print(
        f"[bold]{title}[/]\n  Asked  {asked.prompt}\n  Heard  {'the same recording' if replayed else said}"
    )
    _console.print(f"  [bold {'green' if decision else 'red'}]{decision.outcome}[/] {marks}\n")
    return decision.outcome is expected, reply
