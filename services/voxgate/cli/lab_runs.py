"""How a lab command begins and ends: the models that it uses, and the figures that it prints."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from voxgate.cli.lab_options import ProfileName

if TYPE_CHECKING:
    from voxgate.lab.findings import Findings
    from voxgate.models.engines import Models


def chosen_models(
    bundle: Path | None, profile: ProfileName | None, words: bool = False, insist: bool = False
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
