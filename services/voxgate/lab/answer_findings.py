"""Error rates of answers and codes, by kind of trial."""

from collections.abc import Sequence

from voxgate.lab.answer_trials import Measured
from voxgate.lab.findings import Findings
from voxgate.lab.metrics import Estimate, Trials, bootstrap, share_of
from voxgate.runtime.evidence import Evidence


def answer_findings(title: str, trials: Sequence[Measured], evidence: Sequence[Evidence]) -> Findings:
    """One column for the set's own trials, and one for each group of variants."""
    columns = {}
    for group in dict.fromkeys(trial.group for trial in trials):
        rows = [row for row, trial in enumerate(trials) if trial.group == group]
        columns[group or "as listed"] = answer_figures([trials[r] for r in rows], [evidence[r] for r in rows])
    return Findings(title, columns)


def answer_figures(trials: Sequence[Measured], evidence: Sequence[Evidence]) -> dict[str, Estimate | int]:
    """Each wrong kind's EER is against the right replies, on the one score that the service decides by."""
    figures: dict[str, Estimate | int] = {"trials": len(trials), "speakers": len({t.speaker for t in trials})}
    judged = list(zip(trials, evidence, strict=True))
    for target, kind in sorted(
        {(trial.target, trial.kind) for trial in trials}, key=lambda k: (not k[0], k[1])
    ):
        name = kind or ("target" if target else "nontarget")
        own = [(t, e) for t, e in judged if (t.target, t.kind) == (target, kind)]
        figures[f"{name} passes"] = share_of([e.passes for _, e in own], [t.speaker for t, _ in own])
        if not target:
            both = own + [(t, e) for t, e in judged if t.target and t.kind != "aside"]
            margins, labels = [e.margin for _, e in both], [t.target for t, _ in both]
            figures[f"{name} EER"] = bootstrap(Trials.eer, margins, labels, [t.speaker for t, _ in both])
    return figures
