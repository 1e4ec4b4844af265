"""Decides measured speaker trials as the fusion service does, and counts the errors."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from voxgate.fusion.settings import FusionSettings
from voxgate.fusion.voice import SCORERS, Measures, VoiceFusion, system_name
from voxgate.lab.calibrate_voice import Design, discounts_of
from voxgate.lab.findings import Findings
from voxgate.lab.metrics import Estimate, Figure, Trials, bootstrap_each
from voxgate.lab.voice_trials import VoiceTrial
from voxgate.models.bundle import Bundle
from voxgate.runtime.errors import SetupError
from voxgate.runtime.evidence import Evidence

System = frozenset[str]
"""The scorers that are fused."""
FusionFor = Callable[[VoiceTrial], VoiceFusion]

INCONCLUSIVE = Evidence(-100.0, 0.0)
"""Stands for audio that is not scored. No voice scores so low."""


def system_named(name: str) -> System:
    """A scorer, `builtin`, `full`, or several of those joined by `+`."""
    known = {scorer: {scorer} for scorer in SCORERS}
    known |= {"builtin": set(SCORERS) - {"embedding"}, "full": set(SCORERS)}
    if unknown := [part for part in name.split("+") if part not in known]:
        raise SetupError(f"There is no speaker system {unknown[0]!r}. Choose from {', '.join(known)}.")
    return frozenset().union(*(known[part] for part in name.split("+")))


class Folds:
    """Deals people into folds, and judges a trial by a calibration that met neither of its two folds."""

    def __init__(
        self, calibration: Sequence[VoiceTrial], tested: Iterable[VoiceTrial], count: int, bundle: Bundle
    ) -> None:
        """The discounts for shared words stay those of the bundle."""
        self._settings, self._discounts = FusionSettings(), discounts_of(bundle)
        self._design = Design(calibration, self._settings.gender_strategy, self._settings.gender_confidence)
        people = sorted({name for trial in tested for name in (trial.claimed, trial.spoke)})
        self._fold = dict(zip(people, np.random.default_rng(0).permutation(len(people)) % count, strict=True))

    def fusion_for(self, system: System) -> FusionFor:
        name = system_name(system, self._settings.gender_strategy)

        @cache
        def without(folds: frozenset[int]) -> VoiceFusion:
            left_out = [person for person, fold in self._fold.items() if fold in folds]
            calibration = replace(self._design.fit(system, left_out), discount=self._discounts[name])
            return VoiceFusion({name: calibration}, self._settings)

        return lambda trial: without(frozenset((self._fold[trial.claimed], self._fold[trial.spoke])))


@dataclass(frozen=True)
class Decided:
    trials: Sequence[VoiceTrial]
    evidence: Sequence[Evidence]
    rate: float

    @classmethod
    def by(
        cls, fusion_for: FusionFor, system: System, trials: Sequence[VoiceTrial], rate: float
    ) -> "Decided":
        evidence = [
            fusion_for(trial).identity(_only(system, trial.measured.whole), trial.measured.hearing, rate)
            if trial.measured
            else INCONCLUSIVE
            for trial in trials
        ]
        return cls(trials, evidence, rate)

    def ranked(self) -> Trials:
        return Trials.of(
            [each.log_likelihood_ratio for each in self.evidence], [trial.target for trial in self.trials]
        )

    def among(self, keep: Callable[[VoiceTrial], bool]) -> "Decided":
        kept = [index for index, trial in enumerate(self.trials) if keep(trial)]
        return Decided([self.trials[i] for i in kept], [self.evidence[i] for i in kept], self.rate)

    def by_gender(self, title: str) -> Findings:
        groups = {
            "all": self,
            "female": self.among(lambda trial: trial.gender == "f"),
            "male": self.among(lambda trial: trial.gender == "m"),
        }
        return Findings(title, {name: group.figures() for name, group in groups.items() if group.trials})

    def figures(self) -> dict[str, Estimate | int]:
        """INCONCLUSIVE counts as a rejection."""
        targets = [trial.target for trial in self.trials]
        people = [trial.spoke for trial in self.trials], [trial.claimed for trial in self.trials]
        ranking: dict[str, Figure] = {
            "EER": Trials.eer,
            "minDCF": Trials.min_dcf,
            "F-measure": Trials.f_measure,
            f"false rejects at {100 * self.rate:g}% false accepts": lambda t: t.false_rejects_at(self.rate),
        }
        deciding: dict[str, Figure] = {
            "false accepts as decided": lambda t: t.rates_at(0).false_accepts,
            "false rejects as decided": lambda t: t.rates_at(0).false_rejects,
        }
        ratios = np.array([each.log_likelihood_ratio for each in self.evidence])
        unscored = np.array([trial.measured is None for trial in self.trials])
        return {
            "target trials": sum(targets),
            "impostor trials": len(targets) - sum(targets),
            "inconclusive": int(unscored.sum()),
            **bootstrap_each(ranking, ratios, targets, *people),
            # Audio that is not scored is no evidence either way.
            **bootstrap_each({"Cllr": Trials.cllr}, np.where(unscored, 0, ratios), targets, *people),
            **bootstrap_each(deciding, [each.margin for each in self.evidence], targets, *people),
        }


def _only(system: System, measures: Measures) -> Measures:
    if missing := system - measures.keys():
        raise SetupError(f"The settings switch off {', '.join(sorted(missing))}, so it cannot be evaluated.")
    return {name: value for name, value in measures.items() if name in system or name not in SCORERS}
