"""What a run's samples add up to."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from rich.table import Table

from voxgate.load.attempts import Sample

PERCENTILES = (50, 95, 99)


@dataclass(frozen=True)
class Report:
    """An attempt is served only if it was scored and the decision was right."""

    attempts: int
    seconds: float
    """From the first arrival to the last answer."""
    served: int
    served_per_second: float
    latency_ms: dict[str, float]
    """Of the attempts that were scored, from the end of speech."""
    genuine: dict[str, int]
    impostor: dict[str, int]
    false_accepts: int
    false_rejects: int
    errors: dict[str, int]

    @classmethod
    def of(cls, samples: Sequence[Sample]) -> Self:
        scored = [sample for sample in samples if sample.outcome]
        seconds = max((sample.ended for sample in samples), default=0)
        served = sum(sample.right for sample in samples)
        genuine = Counter(str(sample.outcome) for sample in scored if sample.genuine)
        impostor = Counter(str(sample.outcome) for sample in scored if not sample.genuine)
        return cls(
            attempts=len(samples),
            seconds=round(seconds, 2),
            served=served,
            served_per_second=round(served / seconds, 2) if seconds else 0,
            latency_ms=percentiles(scored),
            genuine=dict(genuine),
            impostor=dict(impostor),
            false_accepts=impostor["ACCEPT"],
            false_rejects=genuine["REJECT"],
            errors=dict(Counter(sample.error for sample in samples if sample.error)),
        )

    def table(self) -> Table:
        table = Table(show_header=False, box=None)
        table.add_row("Attempts", f"{self.attempts} in {self.seconds:.1f} s")
        table.add_row("Served rightly", f"{self.served} ({self.served_per_second:.1f} a second)")
        table.add_row("From end of speech", _listed({k: f"{v:.0f} ms" for k, v in self.latency_ms.items()}))
        table.add_row("Genuine", _listed(self.genuine))
        table.add_row("Impostor", _listed(self.impostor))
        table.add_row("Errors", _listed(self.errors))
        return table


def percentiles(scored: Sequence[Sample]) -> dict[str, float]:
    if not scored:
        return {}
    values = np.percentile([1000 * sample.latency for sample in scored], PERCENTILES)
    return {f"p{rank}": round(float(value), 1) for rank, value in zip(PERCENTILES, values, strict=True)}


def _listed(figures: dict[str, int] | dict[str, str]) -> str:
    return ", ".join(f"{name} {figure}" for name, figure in sorted(figures.items())) or "none"
