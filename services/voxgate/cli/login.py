"""Enrolling and logging in from files."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from voxgate.cli.remote import as_dict, connect, show
from voxgate.client import Decision, Level, Outcome, Problem, recording
from voxgate.runtime.errors import SetupError

app = typer.Typer()


class Language(StrEnum):
    EN = "en"
    ZH = "zh"


LEVELS = "answer_only, code, standard (an answer, then a code) or high (that twice)."

User = Annotated[str, typer.Argument(help="The person's id, which you choose at enrolment.")]
Files = Annotated[list[Path], typer.Argument(help="Recordings: WAV, FLAC, MP3, Ogg, WebM, M4A or AMR.")]
Channel = Annotated[
    int, typer.Option(min=0, max=2, help="The person's side of a stereo call: 1 left, 2 right.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Diagnostics = Annotated[bool, typer.Option("--diagnostics", help="Show each factor's evidence.")]

_EXIT_CODES = {Outcome.ACCEPT: 0, Outcome.REJECT: 1, Outcome.INCONCLUSIVE: 3}
_ADVICE = {
    Problem.NO_SPEECH: "no speech was heard; check the microphone",
    Problem.TOO_SHORT: "too short; say more",
    Problem.TOO_NOISY: "too noisy; move somewhere quieter",
    Problem.CLIPPED: "clipped; speak more softly or lower the microphone's level",
}


@app.command()
def enroll(
    user: User,
    files: Files,
    consent: Annotated[
        bool, typer.Option("--consent", help="The person has agreed to this use of their voice.")
    ] = False,
    question: Annotated[str | None, typer.Option(help="A personal question to ask at login.")] = None,
    answer: Annotated[list[str] | None, typer.Option(help="Its answer. Repeat it to accept several.")] = None,
    language: Annotated[Language | None, typer.Option(help="English unless given.")] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Replace an earlier enrolment.")] = False,
    channel: Channel = 0,
) -> None:
    """Enrol a person from about 20 s of their speech, on any words."""
    if not consent:
        raise SetupError("Enrolment needs the person's consent. Once you have it, pass --consent.")
    if (question is None) != (answer is None):
        raise SetupError("--question and --answer go together.")
    questions = None if question is None or answer is None else {question: answer}
    audio = [recording(file, channel=channel) for file in files]
    with connect() as client:
        enrolled = client.enroll(
            user, *audio, consent=True, questions=questions, language=language or "", replace=replace
        )
    print(f"Enrolled {enrolled.id} from {enrolled.speech_seconds:.1f} s of speech.")


@app.command()
def verify(
    user: User,
    file: Annotated[Path, typer.Argument(help="A recording of any words.")],
    as_json: AsJson = False,
    diagnostics: Diagnostics = False,
    channel: Channel = 0,
) -> None:
    """Check the voice alone. Exits 0 on ACCEPT, 1 on REJECT, 3 on INCONCLUSIVE and 2 on an error."""
    with connect() as client:
        _report(client.verify(user, recording(file, channel=channel), diagnostics=diagnostics), as_json)


@app.command()
def challenge(
    user: User,
    level: Annotated[
        Level | None, typer.Option(metavar="LEVEL", help=f"{LEVELS} By default, the tenant's minimum.")
    ] = None,
    totp: Annotated[bool, typer.Option("--totp", help="Also demand a TOTP code.")] = False,
    audience: Annotated[str, typer.Option(help="The service that will check the token.")] = "",
    transaction: Annotated[str, typer.Option(help="What is being approved; it goes in the token.")] = "",
    as_json: AsJson = False,
) -> None:
    """Start a login: print the challenge's id, and what the person must say."""
    with connect() as client:
        made = client.challenge(
            user, level=level, require_totp=totp, audience=audience, transaction_id=transaction
        )
    if as_json:
        show(made)
    else:
        print(made.id, *(asked.prompt for asked in made.rounds), sep="\n")


@app.command()
def respond(
    challenge_id: Annotated[str, typer.Argument(metavar="ID", help="From `voxgate challenge`.")],
    files: Annotated[
        list[Path], typer.Argument(help="The reply: one recording a round, or answer and code apart.")
    ],
    totp_code: Annotated[str, typer.Option(help="From the person's authenticator app.")] = "",
    as_json: AsJson = False,
    diagnostics: Diagnostics = False,
    channel: Channel = 0,
) -> None:
    """Finish a login. Exits 0 on ACCEPT, 1 on REJECT, 3 on INCONCLUSIVE and 2 on an error."""
    turns = [recording(file, channel=channel) for file in files]
    with connect() as client:
        _report(
            client.authenticate(challenge_id, *turns, totp_code=totp_code, diagnostics=diagnostics), as_json
        )


@app.command()
def decision(
    decision_id: Annotated[str, typer.Argument(metavar="ID", help="The challenge's id.")],
    as_json: AsJson = False,
) -> None:
    """Fetch a decision whose reply was lost. Exits as `respond` does."""
    with connect() as client:
        _report(client.decision(decision_id), as_json)


def _report(made: Decision, as_json: bool) -> None:
    evidence = made.diagnostics and as_dict(made.diagnostics)
    if as_json:
        fields = vars(made) | {"time": made.time.isoformat(), "diagnostics": evidence}
        print(json.dumps({name: value for name, value in fields.items() if value is not None}, indent=2))
    else:
        print(f"{made.outcome}: {_ADVICE[made.problem]}" if made.problem else made.outcome)
        if evidence:
            print(json.dumps(evidence, indent=2))
    raise typer.Exit(_EXIT_CODES[made.outcome])
