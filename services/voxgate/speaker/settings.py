"""Settings of the speaker service. The embedding has none: it is on whenever CAM++ is."""

from typing import Annotated, Literal

from pydantic import Field, SecretStr, field_validator
from pydantic_settings import NoDecode

from voxgate.runtime.settings import CommaSeparated, Settings

ClassicScorer = Literal["gmm-cohort", "gmm-ubm", "ivector"]
CohortSelection = Literal["same-gender", "nearest", "random"]


class SpeakerSettings(Settings):
    classic_scorers: Annotated[frozenset[ClassicScorer], NoDecode, CommaSeparated] = frozenset(
        {"gmm-cohort", "gmm-ubm", "ivector"}
    )
    """Which of the papers' systems score the voice: `gmm-cohort`, `gmm-ubm`, `ivector`."""
    cohort_components: int = Field(15, ge=1, le=128)
    """Gaussians in a user's own mixture. Keep it equal to that of the bundle's background pool."""
    cohort_iterations: int = Field(10, ge=1, le=100)
    """EM iterations after each split of a user's mixture."""
    cohort_size: int = Field(50, ge=1)
    """Background speakers that a score is normalised by."""
    cohort_selection: CohortSelection = "same-gender"
    """How they are picked: the nearest of the gender heard at enrolment, the `nearest`, or at `random`."""
    map_relevance: float = Field(8, gt=0)
    """Frames that move a UBM mean half way to the user's own."""
    redis_url: SecretStr | None = None
    """Redis that caches cohort selections. Without it they are computed at each login."""
    cohort_cache_seconds: int = Field(86_400, ge=1)
    """How long Redis keeps a selection."""

    @field_validator("redis_url")
    @classmethod
    def _is_redis_url(cls, url: SecretStr | None) -> SecretStr | None:
        if url and not url.get_secret_value().startswith(("redis://", "rediss://", "unix://")):
            raise ValueError("must start with redis://, rediss:// or unix://")
        return url
