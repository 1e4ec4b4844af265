"""Tables, plots and verdicts for `voxgate reproduce`, with the figures that the papers print."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from voxgate.lab.paper_a import COHORT, COMPONENTS, ITERATIONS, Curve, PaperA
from voxgate.lab.paper_b import CONFIDENCE, PaperB

_THEIR_COMPONENTS: Curve = {5: 0.9091, 10: 0.9676, 15: 0.9868, 20: 0.9927, 30: 0.9949, 45: 0.9985, 60: 0.9993}
_THEIR_ITERATIONS: Curve = {5: 0.9832, 10: 0.9868, 20: 0.9839, 50: 0.9868}
_THEIR_NEAREST: Curve = {10: 0.9038, 20: 0.9398, 30: 0.9556, 40: 0.9582, 50: 0.9716}
_THEIR_RANDOM: Curve = {10: 0.7310, 20: 0.8854, 30: 0.8866, 40: 0.9137, 50: 0.9258}
_THEIR_SAME_GENDER: Curve = {10: 0.9132, 20: 0.9504, 30: 0.9632, 40: 0.9753, 50: 0.9875}
_THEIR_TEST_SECONDS: Curve = {0.1: 0.8407, 0.2: 0.9222, 0.5: 0.9654, 1: 0.9787, 2: 0.9868, 3: 0.9868}
_THEIR_ENROLMENT_SECONDS: Curve = {10: 0.8415, 30: 0.9229, 60: 0.9427, 120: 0.9772}
_FLAT = 0.01


@dataclass(frozen=True)
class _Panel:
    title: str
    axis: str
    lines: Mapping[str, Curve]


def report_a(a: PaperA, out: Path) -> str:
    def beside(ours: Curve, theirs: Curve) -> dict[str, Curve]:
        return {"ours": ours, "paper": theirs}

    cohorts = {
        "ours, nearest": a.nearest,
        "paper, nearest": _THEIR_NEAREST,
        "ours, random": a.random,
        "paper, random": _THEIR_RANDOM,
    }
    genders = {
        "ours, the test speaker's": a.tested_gender,
        "paper": _THEIR_SAME_GENDER,
        "ours, the claimed speaker's": a.claimed_gender,
    }
    panels = [
        _Panel("Table 1: size of the mixture", "Components", beside(a.components, _THEIR_COMPONENTS)),
        _Panel("Table 2: EM after each split", "Iterations", beside(a.iterations, _THEIR_ITERATIONS)),
        _Panel("Table 3: choice of cohort", "Cohort size", cohorts),
        _Panel("Table 4: cohort of one gender", "Cohort size", genders),
        _Panel("Table 5: length of the test", "Seconds", beside(a.test_seconds, _THEIR_TEST_SECONDS)),
        _Panel(
            "Table 6: enrolment, tests of 1 s",
            "Seconds",
            beside(a.enrolment_seconds, _THEIR_ENROLMENT_SECONDS),
        ),
    ]
    findings = {
        "15 components beat 5": a.components[COMPONENTS] > a.components[5],
        "Beyond 15 components F moves by less than 0.015": _range(a.components, COMPONENTS) < 0.015,
        f"The number of iterations moves F by less than {_FLAT}": _range(a.iterations) < _FLAT,
        "The nearest cohort beats a random one at every size": _below(a.random, a.nearest),
        "A cohort of the test speaker's gender beats the nearest at every size": _below(
            a.nearest, a.tested_gender
        ),
        "A cohort of the claimed speaker's gender does the same": _below(a.nearest, a.claimed_gender),
        f"A test of 1 s is within {_FLAT} of one of 3 s": _range(a.test_seconds, 1) < _FLAT,
        "Each longer enrolment is better": bool(np.all(np.diff(list(a.enrolment_seconds.values())) > 0)),
    }
    lead = (
        f"{a.speakers} speakers and {a.tests} tests of 3 s, each tried against every speaker. "
        "The paper has 103 speakers of TCC-300, so compare trends and not values.\n"
        f"With {COMPONENTS} components, {ITERATIONS} iterations and the {COHORT} nearest of the test "
        f"speaker's gender, as the paper describes its table 4, **F = {a.tested_gender[COHORT]:.4f}**; "
        f"the paper has {_THEIR_SAME_GENDER[COHORT]}.\n"
        "With those of the claimed speaker's labelled gender, as its conclusion has it, "
        f"**F = {a.claimed_gender[COHORT]:.4f}**."
    )
    return _section("Chiu, Fan and Lin: cohort GMM", lead, findings, panels, out / "paper-a.png", "F-measure")


def report_b(b: PaperB, out: Path) -> str:
    known, heard = b.true_gender, b.heard_gender
    panels = [
        _Panel("EER, gender known", "r", known),
        _Panel(f"EER, gender from the SVM, t = {CONFIDENCE:g}", "r", heard),
        _Panel("EER of gated", "t", b.confidence),
        _Panel("Error of the SVM", "Reduced size", b.svm),
        _Panel("Error of the network", "Hidden layers", b.network),
    ]
    baseline = known["independent"]
    best = [min(curve, key=curve.__getitem__) for curve in b.confidence.values()]
    findings = {
        "The baseline's EER falls as r grows": baseline[1] < baseline[0.5] < baseline[0],
        "With gender known, dependent beats independent at r = 0": known["dependent"][0] < baseline[0],
        "With gender known, dependent loses to independent at r = 1, as on TIMIT": known["dependent"][1]
        > baseline[1],
        "With gender known, strict beats independent at every r": _below(known["strict"], baseline),
        "With the SVM, strict loses to independent at every r": _below(baseline, heard["strict"]),
        "With the SVM, gated beats independent at every r": _below(heard["gated"], baseline),
        "The best t is lower at r = 1 than at r = 0": best[-1] < best[0],
    }
    svm, network = (min(min(curve.values()) for curve in sweep.values()) for sweep in (b.svm, b.network))
    lead = (
        f"{b.trained_speakers} speakers train the models, and {b.tested_speakers} others give {b.tests} "
        "tests of 3 s, each tried against every one of them.\n"
        "r is the share of impostors of the other gender, and t the log-odds from which `gated` acts.\n"
        f"The best SVM errs on {svm:.2%} of the tests and the best network on {network:.2%}. "
        "The paper has 3.93% and 4.07% on NIST SRE 2010, and 0% on TIMIT.\n"
        "It gives its EERs only as plots, so its findings stand here in their place."
    )
    return _section(
        "Su, Jang and Chan: gender and i-vectors", lead, findings, panels, out / "paper-b.png", "%"
    )


def _range(curve: Curve, start: float = 0) -> float:
    return float(np.ptp([value for at, value in curve.items() if at >= start]))


def _below(lower: Curve, upper: Curve) -> bool:
    return all(lower[at] < upper[at] for at in lower)


def _section(
    title: str, lead: str, findings: Mapping[str, bool], panels: Sequence[_Panel], plot: Path, unit: str
) -> str:
    scale, form = (100, "{:.2f}%") if unit == "%" else (1, "{:.4f}")
    figure = Figure(figsize=(13, 7.5), layout="constrained")
    verdicts = ([claim, "holds" if holds else "**does not hold**"] for claim, holds in findings.items())
    parts = [
        f"## {title}",
        lead,
        _table(["The paper's finding", "Here"], verdicts),
        f"![{title}]({plot.name})",
    ]
    for number, panel in enumerate(panels, 1):
        axes, rows = figure.add_subplot(2, 3, number), []
        for name, curve in panel.lines.items():
            values = [scale * value for value in curve.values()]
            axes.plot(list(curve), values, "x--" if name.startswith("paper") else ".-", label=name)
            rows.append([name, *map(form.format, values)])
        axes.set(title=panel.title, xlabel=panel.axis, ylabel=unit)
        axes.grid(alpha=0.3)
        axes.legend(fontsize="small")
        parts += [f"### {panel.title}", _table([panel.axis, *(f"{at:g}" for at in curve)], rows)]
    figure.savefig(plot, dpi=80)
    return "\n\n".join(parts) + "\n"


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))
