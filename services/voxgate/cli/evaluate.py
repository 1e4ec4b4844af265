"""voxgate evaluate: error rates on a set of recordings."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from voxgate.cli.lab_options import (
    AsJson,
    BundleOption,
    CalibrateOn,
    Corpora,
    FoldCount,
    Profile,
    ProfileName,
    Rate,
    Scores,
    Sets,
)
from voxgate.cli.lab_runs import chosen_models, show
from voxgate.runtime.errors import SetupError

app = typer.Typer(help="Measure error rates on a set of recordings.")


@app.command()
def speaker(
    sets: Sets,
    system: Annotated[
        list[str] | None,
        typer.Option(
            help="gmm-cohort, gmm-ubm, ivector, embedding, builtin or full, or several joined by +. "
            "Repeat it to compare. By default, what the service uses."
        ),
    ] = None,
    scores: Scores = None,
    folds: FoldCount = None,
    calibrate_on: CalibrateOn = None,
    det: Annotated[Path | None, typer.Option(help="Draw DET curves in this .png, .svg or .pdf file.")] = None,
    false_accept_rate: Rate = 0.001,
    bundle: BundleOption = None,
    as_json: AsJson = False,
) -> None:
    """Voice alone, on each set's trials.tsv."""
    from voxgate.fusion.settings import FusionSettings
    from voxgate.fusion.voice import VoiceFusion
    from voxgate.lab.calibrate_voice import measure_for_calibration
    from voxgate.lab.evaluate_speaker import Decided, Folds, system_named
    from voxgate.lab.findings import draw_det, write_scores
    from voxgate.lab.voice_trials import TrialSet
    from voxgate.lab.voice_workers import VoiceWorkers

    systems = {name: system_named(name) for name in system or []}
    if scores and len(systems) > 1:
        raise SetupError("--scores takes one --system.")
    _require_folds(folds, calibrate_on)
    if det and det.suffix not in (".png", ".svg", ".pdf"):
        raise SetupError("--det takes a file that ends in .png, .svg or .pdf.")
    tested, refitted_on = [TrialSet(each) for each in sets], [TrialSet(each) for each in calibrate_on or []]
    neural = any("embedding" in scorers for scorers in systems.values())
    models = chosen_models(bundle, "full" if neural else "builtin" if systems else None, insist=neural)
    workers = VoiceWorkers(models)
    systems = systems or {"as served": workers.scorers}
    measured = {each.folder: each.measure(workers) for each in tested}
    everything = [trial for trials in measured.values() for trial in trials]
    if folds:
        refit = Folds(
            measure_for_calibration(workers, refitted_on or tested), everything, folds, models.bundle
        )
    else:
        shipped = VoiceFusion.load(models.bundle, FusionSettings())
    decided = {}
    for name, scorers in systems.items():
        fusion_for = refit.fusion_for(scorers) if folds else lambda trial: shipped
        for folder, trials in measured.items():
            decided[f"{folder}, {name}"] = Decided.by(fusion_for, scorers, trials, false_accept_rate)
    if scores:
        rows = (
            (f"{e.log_likelihood_ratio:.5f}", int(e.passes))
            for each in decided.values()
            for e in each.evidence
        )
        write_scores(scores, ("score", "accept"), rows)
    if det:
        draw_det(det, {title: each.ranked() for title, each in decided.items()})
    show([each.by_gender(title) for title, each in decided.items()], as_json)


@app.command()
def answer(
    sets: Annotated[
        list[Path],
        typer.Argument(metavar="SET", help="Folders with answers.tsv, or of files named DIGIT_SPEAKER_TAKE."),
    ],
    system: Annotated[
        Literal["hmm", "whisper"] | None,
        typer.Option(help="One engine alone. By default, what the service uses."),
    ] = None,
    scores: Scores = None,
    folds: FoldCount = None,
    calibrate_on: CalibrateOn = None,
    variants: Annotated[
        bool,
        typer.Option(
            "--variants", help="Also try short answers, asides, two guesses, noise and codes after a number."
        ),
    ] = False,
    bundle: BundleOption = None,
    as_json: AsJson = False,
) -> None:
    """Answers, on each set's answers.tsv, or codes joined from a folder of single digits."""
    from voxgate.lab.evaluate_answer import evaluate_answers
    from voxgate.lab.findings import write_scores

    _require_folds(folds, calibrate_on)
    profile: ProfileName | None = "builtin" if system == "hmm" else "full" if system else None
    models = chosen_models(bundle, profile, words=True)
    if system == "whisper" and "whisper" not in models.engines:
        raise SetupError("--system whisper needs Whisper.")
    findings, listed = evaluate_answers(models, system, sets, variants, folds, calibrate_on or sets)
    if scores:
        write_scores(scores, ("score", "accept"), ((f"{e.margin:.5f}", int(e.passes)) for e in listed))
    show(findings, as_json)


@app.command()
def gender(
    sets: Corpora,
    system: Annotated[
        Literal["svm", "network"] | None, typer.Option(help="By default, the service's.")
    ] = None,
    scores: Scores = None,
    bundle: BundleOption = None,
    as_json: AsJson = False,
) -> None:
    """The gender classifier, on each set's probes."""
    from voxgate.gender.settings import GenderSettings
    from voxgate.lab.evaluate_gender import classify, gender_findings
    from voxgate.lab.findings import write_scores
    from voxgate.lab.voice_workers import VoiceWorkers

    settings = GenderSettings(gender_classifier=system) if system else GenderSettings()
    workers = VoiceWorkers(chosen_models(bundle, "builtin"), settings)
    results = {folder: classify(workers, folder) for folder in sets}
    if scores:
        paths = ((folder, each.utterance.path, each.gender) for folder in sets for each in results[folder])
        rows = ((path.relative_to(f) if path.is_relative_to(f) else path, heard) for f, path, heard in paths)
        write_scores(scores, ("path", "gender"), rows)
    show([gender_findings(f"{f}, {settings.gender_classifier}", results[f]) for f in sets], as_json)


@app.command()
def login(
    digits: Annotated[Path, typer.Argument(help="A folder of single digits, named DIGIT_SPEAKER_TAKE.")],
    turns: Annotated[int, typer.Option(min=1, help="Logins of each kind against each speaker.")] = 15,
    folds: Annotated[
        int | None,
        typer.Option(min=3, help="Refit what is calibrated on digits without the speakers under test."),
    ] = None,
    false_accept_rate: Rate = 0.001,
    profile: Profile = None,
    bundle: BundleOption = None,
    as_json: AsJson = False,
) -> None:
    """Whole telephone logins, by the owner and by each kind of impostor."""
    from voxgate.lab.evaluate_login import attempt_logins, login_findings

    models = chosen_models(bundle, profile, words=True)
    show(login_findings(attempt_logins(models, digits, turns, false_accept_rate, folds)), as_json)


@app.command()
def enrollment(
    sets: Sets, profile: Profile = None, bundle: BundleOption = None, as_json: AsJson = False
) -> None:
    """The checks that refuse mixed voices and repeated audio, on enrolments made from each set."""
    from voxgate.lab.evaluate_enrollment import evaluate_enrollment
    from voxgate.lab.voice_workers import VoiceWorkers

    show([evaluate_enrollment(VoiceWorkers(chosen_models(bundle, profile)), sets)], as_json)


def _require_folds(folds: int | None, calibrate_on: list[Path] | None) -> None:
    if calibrate_on and not folds:
        raise SetupError("--calibrate-on needs --folds.")
