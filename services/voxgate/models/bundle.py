"""The bundle: a folder of the models that `voxgate train` fits, as arrays and JSON with no pickles."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from voxgate.runtime.errors import SetupError

BUILTIN = Path(__file__).parent / "builtin"


@dataclass(frozen=True)
class Bundle:
    """A part is one file of the folder, named without its ending."""

    folder: Path = BUILTIN

    def has(self, part: str) -> bool:
        return any(path.stem == part for path in self._files())

    def arrays(self, part: str) -> dict[str, NDArray[Any]]:
        with np.load(self._existing(f"{part}.npz"), allow_pickle=False) as archive:
            return dict(archive)

    def document(self, part: str) -> Any:
        return json.loads(self._existing(f"{part}.json").read_bytes())

    def write_arrays(self, part: str, arrays: Mapping[str, ArrayLike]) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        np.savez_compressed(self.folder / f"{part}.npz", allow_pickle=False, **arrays)

    def write_document(self, part: str, document: object) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        text = json.dumps(document, indent=1, ensure_ascii=False, allow_nan=False)
        (self.folder / f"{part}.json").write_text(text + "\n", encoding="utf-8")

    def digest(self, *parts: str) -> str:
        """A hash of the named parts, or of the whole bundle."""
        files = self._files()
        if missing := set(parts) - {path.stem for path in files}:
            raise SetupError(f"The bundle {self.folder} has no {', '.join(sorted(missing))}.")
        digest = hashlib.sha256()
        for path in files:
            if not parts or path.stem in parts:
                digest.update(path.name.encode() + path.read_bytes())
        return digest.hexdigest()[:16]

    def _files(self) -> list[Path]:
        return [path for path in sorted(self.folder.glob("*")) if path.suffix in (".npz", ".json")]

    def _existing(self, name: str) -> Path:
        if not (self.folder / name).is_file():
            raise SetupError(f"The bundle {self.folder} has no {name}. `voxgate train` writes a whole one.")
        return self.folder / name
