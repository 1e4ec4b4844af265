"""The sizes of the speaker and gender models that `voxgate train` fits."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    """The defaults are those of the built-in bundle."""

    cohort_components: int = 15
    cohort_iterations: int = 10
    pool_size: int = 300
    paper_framing: bool = False
    ubm_components: int = 256
    ubm_iterations: int = 5
    rank: int = 100
    ivector_iterations: int = 3
    lda_size: int = 100
    speaker_factors: int = 100
    channel_factors: int = 100
    plda_iterations: int = 10
    segments: int = 10_000
    """How many the extractor is fitted on. Their statistics are what takes memory."""
    network_layers: int = 4
    network_epochs: int = 200


PAPER = Recipe(
    paper_framing=True,
    ubm_components=128,
    ubm_iterations=10,
    rank=300,
    ivector_iterations=5,
    lda_size=50,
    speaker_factors=50,
    channel_factors=50,
)
