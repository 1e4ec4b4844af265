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
    from voxgate.fusion.text import TextFusion, weigh
    from voxgate.keyword.checker import TextChecker
    from voxgate.lab.answer_findings import answer_findings
    from voxgate.lab.calibrate_answers import Folds, open_set
    from voxgate.lab.findings import write_scores

    if calibrate_on and not folds:
        raise SetupError("--calibrate-on needs --folds.")
    profile: Literal["full", "builtin"] | None = "builtin" if system == "hmm" else "full" if system else None
    models = chosen_models(bundle, profile, words=True)
    if system == "whisper" and "whisper" not in models.engines:
        raise SetupError("--system whisper needs Whisper.")
    refitted_on = (calibrate_on or sets) if folds else []
    sources = {folder: open_set(folder, models) for folder in (*sets, *refitted_on)}
    checker, shipped = TextChecker(models, system), TextFusion(models.bundle).calibrations
    measured = {
        folder: each.measure(checker, variants or folder in refitted_on) for folder, each in sources.items()
    }
    tested = {folder: [trial for trial in measured[folder] if variants or not trial.group] for folder in sets}
    pooled = [trial for trials in tested.values() for trial in trials]
    if folds:
        refit = Folds([trial for folder in refitted_on for trial in measured[folder]], pooled, folds)
        evidence = {folder: refit.weigh(trials) for folder, trials in tested.items()}
    else:
        evidence = {
            f: [weigh(shipped, t.measures, t.quality) for t in trials] for f, trials in tested.items()
        }
    findings = [answer_findings(f"{f}, {checker.name}", tested[f], evidence[f]) for f in tested]
    everything = [each for own in evidence.values() for each in own]
    if len(tested) > 1:
        findings.append(answer_findings(f"Pooled, {checker.name}", pooled, everything))
    if scores:
        listed = (each for trial, each in zip(pooled, everything, strict=True) if not trial.group)
        write_scores(scores, ("score", "accept"), ((f"{e.margin:.5f}", int(e.passes)) for e in listed))
    show(findings, as_json)
