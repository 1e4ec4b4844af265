"""Settings of the fusion service."""

from pydantic import Field

from voxgate.fusion.gender import Strategy
from voxgate.runtime.settings import Settings


class FusionSettings(Settings):
    gender_strategy: Strategy = "gated"
    """How the i-vector's score uses gender: `independent`, `dependent`, `strict` or `gated`."""
    gender_confidence: float = Field(default=4.0, ge=0)
    """The log odds that the classifier must reach, on both sides, before `gated` acts on gender."""
