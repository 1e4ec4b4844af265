"""The base of every service's settings, and the choice of models that they all share."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from voxgate.runtime.folders import MODELS_DIR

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


class ServerSettings(Settings):
    address: str | None = None
    """host:port to listen on. The default is 127.0.0.1, port 50051, or 50052 to 50056 for a lone worker."""
    tls_cert: Path | None = None
    """PEM certificate chain that the gateway shows to callers."""
    tls_key: Path | None = None
    """Its private key."""
    mesh_cert: Path | None = None
    """PEM certificate for mutual TLS between the services."""
    mesh_key: Path | None = None
    """Its private key."""
    mesh_ca: Path | None = None
    """The authority that signs the services' certificates, and no others."""
    allow_insecure: bool = False
    """Listen, and call workers, beyond loopback without TLS."""
    max_calls: int = Field(1000, ge=1)
    """Calls that one process holds open at once, which bounds its memory. More get OVERLOADED."""
    max_wait_seconds: float = Field(0.5, gt=0)
    """The gateway refuses new work that it expects to wait longer than this."""
    max_queue: int = Field(64, ge=1)
    """Jobs for each compute thread at which a worker refuses new calls."""
    drain_seconds: float = Field(25, ge=0)
    """How long calls under way get to finish after SIGTERM."""
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    """`info` writes one line for each call to the gateway; `debug` adds the workers' calls."""
    metrics_address: str | None = Field(None, pattern=r"^.+:[0-9]+$")
    """host:port for /metrics, /healthz and /readyz, in plain HTTP. They are off without it."""
    otlp_endpoint: str | None = Field(None, pattern=r"^https?://.+")
    """Where traces go by OTLP over gRPC, such as http://collector:4317. They are off without it."""


class ModelSettings(Settings):
    profile: Literal["full", "builtin"] = "full"
    """`full` adds CAM++ and Whisper to the built-in systems. `builtin` downloads nothing."""
    without: Annotated[frozenset[Engine], NoDecode, CommaSeparated] = frozenset()
    """Engines to leave out of the `full` profile: `campplus`, `whisper`."""
    models_dir: Path = MODELS_DIR
    """Where downloaded and converted models are kept."""
    bundle: Path | None = None
    """A folder from `voxgate train` or `voxgate calibrate`, in place of the built-in bundle."""
    whisper_size: Literal["tiny", "base", "small"] = "tiny"
    """Which Whisper scores the answers."""
