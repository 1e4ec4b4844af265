"""voxgate evaluate answer: error rates of the knowledge check and of the code."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from voxgate.runtime.errors import SetupError


def answer(
    sets: Annotated[
        list[Path],
        typer.Argument(
            metavar="SET...", help="Folders with answers.tsv, or of files named DIGIT_SPEAKER_TAKE."
        ),
    ],
    system: Annotated[
        Literal["hmm", "whisper"] | None,
        typer.Option(help="One engine alone. By default, what the service uses."),
    ] = None,
    scores: Annotated[
        Path | None, typer.Option(dir_okay=False, help="Write one row for each input row here.")
    ] = None,
    folds: Annotated[
        int | None, typer.Option(min=3, help="Refit the calibration without the speakers under test.")
    ] = None,
    calibrate_on: Annotated[
        list[Path] | None, typer.Option(help="A set that --folds refits on; repeat it. By default, the SETs.")
    ] = None,
    variants: Annotated[
        bool,
        typer.Option(help="Also try short answers, asides, two guesses, noise and codes after a number."),
    ] = False,
    bundle: Annotated[
        Path | None, typer.Option(help="A bundle in place of the one that the service uses.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Answers, on each set's answers.tsv, or codes joined from a folder of single digits."""
    from voxgate.cli.evaluate import chosen_models, show
    from voxgate.lab.evaluate_answer import evaluate_answers
    from voxgate.lab.findings import write_scores

    if calibrate_on and not folds:
        raise SetupError("--calibrate-on needs --folds.")
    profile: Literal["full", "builtin"] | None = "builtin" if system == "hmm" else "full" if system else None
    models = chosen_models(bundle, profile, words=True)
    if system == "whisper" and "whisper" not in models.engines:
        raise SetupError("--system whisper needs Whisper.")
    findings, listed = evaluate_answers(models, system, sets, variants, folds, calibrate_on or sets)
    if scores:
        write_scores(scores, ("score", "accept"), ((f"{e.margin:.5f}", int(e.passes)) for e in listed))
    show(findings, as_json)
