"""The arguments and options that train, calibrate, evaluate and reproduce share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

ProfileName = Literal["full", "builtin"]

Sets = Annotated[list[Path], typer.Argument(metavar="SET", help="Folders of recordings with their tables.")]
Corpora = Annotated[
    list[Path], typer.Argument(metavar="SET", help="Folders with utterances.tsv, or Kaldi data folders.")
]
BundleOption = Annotated[
    Path | None, typer.Option(help="A bundle in place of the one that the service uses.")
]
Profile = Annotated[
    ProfileName | None,
    typer.Option(help="`builtin` leaves out CAM++ and Whisper. By default, that of the service."),
]
Rate = Annotated[float, typer.Option(min=0.0001, max=0.05, help="The false-accept rate to decide at.")]
FoldCount = Annotated[
    int | None,
    typer.Option(min=3, help="Cross-validate the calibration in so many folds, split by speaker."),
]
CalibrateOn = Annotated[
    list[Path] | None, typer.Option(help="A set that --folds refits on; repeat it. By default, the SETs.")
]
Scores = Annotated[Path | None, typer.Option(dir_okay=False, help="Write one row for each input row here.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")]
Seed = Annotated[
    int, typer.Option(min=0, max=2**32 - 1, help="The same seed and corpus give the same result.")
]
Features = Annotated[
    Path | None, typer.Option(file_okay=False, help="Keep the features here, for the next run to reuse.")
]
