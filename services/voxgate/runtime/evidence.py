"""What fusion hands to the gateway."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Evidence:
    """The case for one factor: a log-likelihood ratio, and the ratio that meets its false-accept rate."""

    log_likelihood_ratio: float
    threshold: float

    @property
    def margin(self) -> float:
        return self.log_likelihood_ratio - self.threshold

    @property
    def passes(self) -> bool:
        """False when either number is NaN."""
        return self.margin >= 0
