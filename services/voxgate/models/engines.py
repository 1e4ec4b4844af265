"""The set of models that a deployment scores with, and the version that names it."""

import hashlib
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from voxgate.models import catalog
from voxgate.models.bundle import BUILTIN, Bundle
from voxgate.models.download import fetch
from voxgate.runtime.errors import SetupError
from voxgate.runtime.settings import Engine, ModelSettings

# Raise a number when its conversion changes what the network computes.
RECIPES: dict[Engine, int] = {"campplus": 1, "whisper": 1}


@dataclass(frozen=True)
class Models:
    """The bundle and the neural engines in use. Making one loads and downloads nothing."""

    bundle: Bundle
    engines: frozenset[Engine]
    folder: Path
    whisper_size: str = "tiny"

    @classmethod
    def chosen_by(cls, settings: ModelSettings) -> Self:
        engines = frozenset(RECIPES) - settings.without if settings.profile == "full" else frozenset()
        return cls(Bundle(settings.bundle or BUILTIN), engines, settings.models_dir, settings.whisper_size)

    @cached_property
    def version(self) -> str:
        """Equal in two processes exactly when they hold the same models."""
        digests = [self.bundle.digest(), *(self.digest(engine) for engine in sorted(self.engines))]
        return _short_hash(digests)

    def checkpoint(self, engine: Engine) -> catalog.Checkpoint:
        return catalog.CAMPPLUS if engine == "campplus" else catalog.WHISPER[self.whisper_size]

    def digest(self, engine: Engine) -> str:
        return _short_hash([str(RECIPES[engine]), *(file.sha256 for file in self.checkpoint(engine).files)])

    def is_present(self, engine: Engine) -> bool:
        """Whether the engine can start with no download."""
        checkpoint = self.checkpoint(engine)
        files = [self.folder / checkpoint.name / file.filename for file in checkpoint.files]
        return self._converted(engine).is_dir() or all(path.is_file() for path in files)

    def prepared(self, engine: Engine) -> Path:
        """The folder of the converted engine, downloading and converting it first if need be."""
        converted = self._converted(engine)
        if not converted.is_dir():
            _convert(engine, fetch(self.checkpoint(engine), self.folder), converted)
        return converted

    def _converted(self, engine: Engine) -> Path:
        return self.folder / self.checkpoint(engine).name / f"converted-{self.digest(engine)}"


def _convert(engine: Engine, source: Path, converted: Path) -> None:
    print(f"Converting {source.name} for serving. This happens once.", file=sys.stderr)
    with tempfile.TemporaryDirectory(dir=source, prefix=".partial-") as scratch:
        partial = Path(scratch, "converted")
        partial.mkdir()
        command = [sys.executable, "-m", f"voxgate.models.convert.{engine}", str(source), str(partial)]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode:
            raise SetupError(f"Could not convert {source}:\n{result.stderr[-2000:]}")
        # Another process may have finished the same conversion first.
        with suppress(OSError):
            partial.rename(converted)


def _short_hash(parts: list[str]) -> str:
    return hashlib.sha256(" ".join(parts).encode()).hexdigest()[:16]
