"""voxgate evaluate: error rates on a set of recordings."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from voxgate.cli.evaluate_answer import answer
from voxgate.runtime.errors import SetupError

if TYPE_CHECKING:
    from voxgate.lab.findings import Findings
    from voxgate.models.engines import Models

app = typer.Typer(help="Measure error rates on a set of recordings.", no_args_is_help=True)

Sets = Annotated[
    list[Path], typer.Argument(metavar="SET...", help="Folders of recordings with their tables.")
]
BundleOption = Annotated[
    Path | None, typer.Option(help="A bundle in place of the one that the service uses.")
]
Scores = Annotated[Path | None, typer.Option(dir_okay=False, help="Write one row for each input row here.")]
Rate = Annotated[float, typer.Option(min=0.0001, max=0.05, help="The false-accept rate to decide at.")]
Profile = Annotated[Literal["full", "builtin"] | None, typer.Option(help="By default, that of the service.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")]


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
    folds: Annotated[
        int | None, typer.Option(min=3, help="Refit the calibration without the speakers under test.")
    ] = None,
    calibrate_on: Annotated[
        list[Path] | None, typer.Option(help="A set that --folds refits on; repeat it. By default, the SETs.")
    ] = None,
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
    if calibrate_on and not folds:
        raise SetupError("--calibrate-on needs --folds.")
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
        refit = Folds(measure_for_calibration(workers, refitted_on or tested), everything, folds)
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


app.command()(answer)


@app.command()
def gender(
    sets: Sets,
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
        typer.Option(min=3, help="Refit the calibration of digits without the speaker under test."),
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


def chosen_models(
    bundle: Path | None, profile: Literal["full", "builtin"] | None, words: bool = False, insist: bool = False
) -> "Models":
    """The service's models, with Whisper only where `words` are judged.

    Like a new service, it goes on without an engine that cannot be downloaded, unless told to `insist`.
    """
    from voxgate.models.download import ModelMissing
    from voxgate.models.engines import Models
    from voxgate.runtime.settings import ModelSettings

    given = {name: value for name, value in (("bundle", bundle), ("profile", profile)) if value}
    models = Models.chosen_by(ModelSettings().model_copy(update=given))
    engines = {engine for engine in models.engines if words or engine != "whisper"}
    for engine in sorted(engines):
        try:
            models.prepared(engine)
        except ModelMissing as error:
            if insist:
                raise
            typer.echo(f"{error} Going on without {engine}.", err=True)
            engines.remove(engine)
    return replace(models, engines=frozenset(engines))


def show(findings: Sequence["Findings"], as_json: bool = False) -> None:
    if as_json:
        typer.echo(json.dumps({each.title: each.document() for each in findings}, indent=1))
    else:
        typer.echo("\n".join(each.text() for each in findings))
        typer.echo("In brackets: 95% intervals, by resampling speakers.")
