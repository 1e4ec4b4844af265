"""voxgate train: fits a whole bundle on the operator's own recordings."""

from dataclasses import fields, replace
from pathlib import Path
from typing import Annotated, Any, get_args

import typer

from voxgate.cli.lab_options import Corpora, Features, Profile, Seed
from voxgate.cli.lab_runs import chosen_models
from voxgate.lab.recipe import PAPER, Recipe
from voxgate.runtime.settings import Engine

app = typer.Typer()


def _size(name: str, meaning: str, least: int = 1) -> Any:
    values = f"{getattr(Recipe(), name)}; paper: {getattr(PAPER, name)}"
    return typer.Option(min=least, help=meaning, show_default=values, rich_help_panel="Sizes")


@app.command()
def train(
    context: typer.Context,
    sets: Corpora,
    out: Annotated[Path, typer.Option(file_okay=False, help="A new folder for the bundle.")],
    calibrate_on: Annotated[
        list[Path] | None,
        typer.Option(
            help="A set of other speakers, with trials; repeat it. By default some speakers are set aside."
        ),
    ] = None,
    credit: Annotated[
        list[str] | None, typer.Option(help="A source and its licence, for the model card; repeat it.")
    ] = None,
    profile: Profile = None,
    seed: Seed = 0,
    features: Features = None,
    paper: Annotated[bool, typer.Option("--paper", help="Start from the papers' framing and sizes.")] = False,
    cohort_components: Annotated[
        int | None, _size("cohort_components", "Gaussians for a pool speaker.")
    ] = None,
    cohort_iterations: Annotated[
        int | None, _size("cohort_iterations", "EM iterations after each split.")
    ] = None,
    pool_size: Annotated[int | None, _size("pool_size", "Most speakers in the cohort pool.", 2)] = None,
    ubm_components: Annotated[int | None, _size("ubm_components", "Gaussians in the UBM.", 2)] = None,
    ubm_iterations: Annotated[
        int | None, _size("ubm_iterations", "EM iterations after each doubling.")
    ] = None,
    rank: Annotated[int | None, _size("rank", "Dimensions of an i-vector.", 4)] = None,
    ivector_iterations: Annotated[
        int | None, _size("ivector_iterations", "EM iterations of the extractor.")
    ] = None,
    lda_size: Annotated[int | None, _size("lda_size", "Most dimensions that LDA keeps.", 2)] = None,
    speaker_factors: Annotated[int | None, _size("speaker_factors", "Most speaker factors of PLDA.")] = None,
    channel_factors: Annotated[int | None, _size("channel_factors", "Most channel factors of PLDA.")] = None,
    plda_iterations: Annotated[int | None, _size("plda_iterations", "EM iterations of PLDA.")] = None,
    segments: Annotated[
        int | None, _size("segments", "Stretches that the extractor is fitted on.", 200)
    ] = None,
    network_layers: Annotated[
        int | None, _size("network_layers", "Hidden layers of the gender network.")
    ] = None,
    network_epochs: Annotated[int | None, _size("network_epochs", "Epochs of the gender network.")] = None,
) -> None:
    """Fit every model of a bundle on your own recordings, and calibrate it."""
    from voxgate.lab.train import Training, read_corpus

    sizes = {each.name: value for each in fields(Recipe) if (value := context.params.get(each.name))}
    recipe = replace(PAPER if paper else Recipe(), **sizes)
    training = Training(read_corpus(sets), out, recipe, seed, calibrate_on or [], credit or [], features)
    training.run(models := chosen_models(None, profile, words=True))
    absent = ",".join(sorted(set(get_args(Engine)) - models.engines))
    without = f" --without {absent}" if absent else ""
    typer.echo(f"Wrote {out}. Serve it with: voxgate serve --bundle {out}{without}")
