"""voxgate reproduce: redoes the experiments of the two papers."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from voxgate.cli.lab_options import Corpora, Features, Seed

app = typer.Typer()


@app.command()
def reproduce(
    sets: Corpora,
    out: Annotated[Path, typer.Option(file_okay=False, help="The folder for the report and summary.json.")],
    paper: Annotated[
        Literal["a", "b", "both"], typer.Option(help="a is the cohort GMM, b the gender and i-vector study.")
    ] = "both",
    speakers: Annotated[
        str, typer.Option(help="Paper A takes speakers whose names fit this, like 'ls*'.")
    ] = "*",
    min_seconds: Annotated[
        float, typer.Option(min=6, help="Paper A takes speakers with this much audio.")
    ] = 120,
    seed: Seed = 0,
    features: Features = None,
) -> None:
    """Redo the two papers' experiments, and write a report with our results beside theirs."""
    from voxgate.lab import reproduce
    from voxgate.lab.train import read_corpus

    papers = ["a", "b"] if paper == "both" else [paper]
    summary = reproduce.reproduce(read_corpus(sets), out, papers, speakers, min_seconds, seed, features)
    if "f_measure" in summary:
        for key, whose in (("f_measure", "test"), ("f_measure_claimed_gender", "claimed")):
            typer.echo(f"F-measure with a cohort of the {whose} speaker's gender: {summary[key]:.4f}")
    typer.echo(f"Wrote {out / 'report.md'} and {out / 'summary.json'}.")
