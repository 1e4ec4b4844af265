"""Puts a checkpoint's files in a folder, whole and verified or not at all."""

import hashlib
import shutil
import tempfile
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from rich.console import Console
from rich.progress import DownloadColumn, Progress

from voxgate.models.catalog import Checkpoint, Download
from voxgate.runtime.errors import SetupError

_PATIENCE_SECONDS = 10


class ModelMissing(SetupError):
    """A file is not in the models folder and could not be downloaded."""


def fetch(checkpoint: Checkpoint, models_dir: Path) -> Path:
    """Returns the checkpoint's folder. A file that is already there is verified, never replaced."""
    folder = models_dir / checkpoint.name
    for download in checkpoint.files:
        path = folder / download.filename
        if path.exists():
            _verify(path, download, f"{path} is not the published file. Delete it to download it again.")
        else:
            _download(download, path)
    return folder


def _download(download: Download, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".partial-") as scratch:
        partial = Path(scratch, path.name)
        try:
            with (
                urlopen(download.url, timeout=_PATIENCE_SECONDS) as response,
                partial.open("wb") as file,
                Progress(
                    *Progress.get_default_columns(), DownloadColumn(), console=Console(stderr=True)
                ) as bar,
            ):
                size = response.length
                shutil.copyfileobj(bar.wrap_file(response, size or 0, description=path.name), file)
                if size and file.tell() < size:
                    raise ConnectionError(f"the connection closed after {file.tell()} of {size} bytes")
        except (OSError, HTTPException) as error:
            raise ModelMissing(
                f"Could not download {download.url} ({error}). Put {path.name} in {path.parent}."
            ) from error
        _verify(partial, download, f"{download.url} did not send the published file.")
        partial.replace(path)


def _verify(path: Path, download: Download, complaint: str) -> None:
    with path.open("rb") as file:
        found = hashlib.file_digest(file, "sha256").hexdigest()
    if found != download.sha256:
        raise SetupError(f"Wrong checksum: {complaint} Expected sha256 {download.sha256}, found {found}.")
