"""`voxgate load`."""

import asyncio
import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer

from voxgate.cli.remote import connect_async
from voxgate.runtime.errors import SetupError

app = typer.Typer()

_MOST_ATTEMPTS = 10_000_000


@app.command()
def load(
    speech: Annotated[
        Path,
        typer.Argument(help="A folder of DIGIT_SPEAKER_TAKE recordings or, but for logins, a speech set."),
    ],
    scenario: Annotated[Literal["enroll", "verify", "login"], typer.Option(help="What arrives.")] = "login",
    rate: Annotated[float, typer.Option(min=0.001, help="Arrivals a second.")] = 5,
    seconds: Annotated[float, typer.Option(min=0.001, help="How long they keep arriving.")] = 30,
    users: Annotated[int, typer.Option(min=1, help="Users to enrol first. They are erased afterwards.")] = 24,
    stream: Annotated[bool, typer.Option("--stream", help="Send audio live, 20 ms at a time.")] = False,
    speed: Annotated[float, typer.Option(min=0.1, help="A stream's pace, where 1 is speaking pace.")] = 1,
    think: Annotated[float, typer.Option(min=0, max=900, help="Seconds from a challenge to its reply.")] = 0,
    impostors: Annotated[float, typer.Option(min=0, max=1, help="Share made in another's voice.")] = 0.1,
    seed: Annotated[int, typer.Option(help="Picks the impostors and the recordings.")] = 0,
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as JSON.")] = False,
    plot: Annotated[Path | None, typer.Option(dir_okay=False, help="Draw the run in this PNG file.")] = None,
) -> None:
    """Drive a gateway at a fixed arrival rate, and report speed and decisions. Exits 1 if any call failed."""
    import rich

    from voxgate.load import session
    from voxgate.load.attempts import Sample, Scenario, Workload
    from voxgate.load.population import Population
    from voxgate.load.report import Report
    from voxgate.load.voices import read_voices

    if rate * seconds > _MOST_ATTEMPTS:
        raise SetupError(f"A run makes at most {_MOST_ATTEMPTS:,} attempts.")
    if plot and not plot.parent.is_dir():
        raise SetupError(f"There is no folder {plot.parent} for the plot.")
    workload = Workload(Scenario(scenario), rate, seconds, stream, impostors, think, speed, seed=seed)
    voices = read_voices(speech, most=max(users, 2))
    if scenario == "login" and not voices[0].digits:
        raise SetupError(
            "A login must say a fresh code. Give a folder of digits, or use `--scenario verify`."
        )

    async def run() -> list[Sample]:
        async with connect_async() as client:
            return await session.run(client, Population(voices), users, workload)

    samples = asyncio.run(run())
    report = Report.of(samples)
    if as_json:
        print(json.dumps({"scenario": scenario, "stream": stream, "rate": rate} | asdict(report), indent=2))
    else:
        rich.print(report.table())
    if plot:
        from voxgate.load.plot import plot as draw

        draw(samples, workload, plot)
    raise typer.Exit(bool(report.errors))
