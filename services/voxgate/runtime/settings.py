"""The base of every service's settings, and the choice of models that they all share."""

from pathlib import Path
from typing import Annotated, Literal

from platformdirs import user_cache_path
from pydantic import BeforeValidator, Field
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

Engine = Literal["campplus", "whisper"]


def _split_commas(value: object) -> object:
    return [item.strip() for item in value.split(",") if item.strip()] if isinstance(value, str) else value


CommaSeparated = BeforeValidator(_split_commas)
"""Marks a setting that is typed as `a,b`. Use it with `NoDecode`."""


class Settings(BaseSettings):
    """Each field is a `VOXGATE_*` variable and a flag of `voxgate serve`. Its docstring is its help."""

    model_config = SettingsConfigDict(
        env_prefix="VOXGATE_",
        env_ignore_empty=True,
        use_attribute_docstrings=True,
        hide_input_in_errors=True,
        frozen=True,
    )


class ModelSettings(Settings):
    profile: Literal["full", "builtin"] = "full"
    """`full` adds CAM++ and Whisper to the built-in systems. `builtin` downloads nothing."""
    without: Annotated[frozenset[Engine], NoDecode, CommaSeparated] = frozenset()
    """Engines to leave out of the `full` profile: `campplus`, `whisper`."""
    models_dir: Path = Field(default_factory=lambda: user_cache_path("voxgate"))
    """Where downloaded and converted models are kept."""
    bundle: Path | None = None
    """A folder from `voxgate train` or `voxgate calibrate`, in place of the built-in bundle."""
    whisper_size: Literal["tiny", "base", "small"] = "tiny"
    """Which Whisper scores the answers."""
