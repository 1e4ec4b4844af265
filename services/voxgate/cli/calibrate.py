"""voxgate calibrate: refits a bundle's calibration on the operator's own recordings."""

import shutil
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from voxgate.cli.lab_options import BundleOption, Rate, Sets
from voxgate.cli.lab_runs import chosen_models, show
from voxgate.runtime.errors import SetupError

app = typer.Typer()


@app.command()
def calibrate(
    sets: Sets,
    out: Annotated[
        Path, typer.Option(file_okay=False, help="A new folder for the bundle, or the bundle itself.")
    ],
    only: Annotated[
        Literal["voice", "answers"] | None, typer.Option(help="Refit this alone, and leave the other.")
    ] = None,
    false_accept_rate: Rate = 0.001,
    bundle: BundleOption = None,
) -> None:
    """Refit a bundle's thresholds on your own recordings. Voiceprints stay valid.

    The voice is fitted on each set's trials.tsv, the answers on its answers.tsv, and both on digits.
    """
    from voxgate.lab.calibrate_answers import calibrate_answers
    from voxgate.lab.calibrate_voice import require_support
    from voxgate.lab.corpus import has_table
    from voxgate.lab.digit_replies import holds_digits
    from voxgate.lab.recalibration import recalibrate_shared_words, recalibrate_voice
    from voxgate.lab.voice_trials import TrialSet
    from voxgate.models.bundle import Bundle

    worded = [each for each in sets if has_table(each, "answers") or holds_digits(each)]
    if bare := [each for each in sets if not has_table(each, "trials") and each not in worded]:
        raise SetupError(f"{bare[0]} is not a folder with trials.tsv, answers.tsv or single digits in it.")
    voices = [TrialSet(each) for each in sets if has_table(each, "trials") and only != "answers"]
    digits = [each for each in sets if holds_digits(each) and only != "answers"]
    answers = worded if only != "voice" else []
    if not (voices or digits or answers):
        raise SetupError(f"None of the sets holds trials of the {only}.")
    if voices:
        require_support(voices, false_accept_rate)
    old = chosen_models(bundle, None, words=bool(answers))
    if any(out.glob("*")) and not out.samefile(old.bundle.folder):
        raise SetupError(
            f"{out} is not empty. Give a new folder, or pass it as --bundle too to refit it in place."
        )
    # Nothing reaches `out` until every part is fitted.
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(old.bundle.folder, scratch, dirs_exist_ok=True, copy_function=shutil.copyfile)
        new = replace(old, bundle=Bundle(Path(scratch)))
        if voices:
            show(recalibrate_voice(new, voices, false_accept_rate))
        if digits:
            show(recalibrate_shared_words(new, digits, false_accept_rate))
        if answers:
            show(calibrate_answers(new, answers))
        out.mkdir(parents=True, exist_ok=True)
        for part in Path(scratch).iterdir():
            shutil.copyfile(part, out / part.name)
    typer.echo(f"Wrote {out}. Serve it with: voxgate serve --bundle {out}")
