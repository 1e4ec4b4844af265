"""Redoes both papers' experiments on a corpus, and writes a report with our results beside theirs."""

import json
import tempfile
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import asdict, replace
from fnmatch import fnmatchcase
from pathlib import Path

from rich.progress import track

from voxgate.feature.front_end import FrontEnd
from voxgate.lab.corpus import Utterance
from voxgate.lab.paper_a import COHORT, reproduce_a
from voxgate.lab.paper_b import reproduce_b
from voxgate.lab.recipe import PAPER, Recipe
from voxgate.lab.reproduce_report import report_a, report_b
from voxgate.lab.training_set import prepare
from voxgate.runtime.errors import SetupError
from voxgate.runtime.speech import Seconds

# About as many recordings as the paper trains on with TIMIT.
_RECIPE = replace(PAPER, segments=3000)


def reproduce(
    utterances: Sequence[Utterance],
    out: Path,
    papers: Collection[str],
    speakers: str,
    min_seconds: Seconds,
    seed: int,
    features: Path | None = None,
    recipe: Recipe = _RECIPE,
) -> dict[str, object]:
    """Writes report.md, its plots and summary.json. `speakers` and `min_seconds` pick paper A's people."""
    out.mkdir(parents=True, exist_ok=True)
    summary: dict[str, object] = {}
    sections = ["# The two papers' experiments, redone\n"]
    with tempfile.TemporaryDirectory(dir=out, prefix=".features-") as scratch:
        folder, front_end = features or Path(scratch), FrontEnd(mel=False, cepstra=True)
        if "a" in papers:
            chosen = _long_talkers(utterances, speakers, min_seconds)
            a = reproduce_a(prepare(chosen, folder, front_end, seed, ["clean"]), seed)
            summary |= {
                # Table 4 as the paper's text describes it, then as its conclusion does.
                "f_measure": a.tested_gender[COHORT],
                "f_measure_claimed_gender": a.claimed_gender[COHORT],
                "paper_a": asdict(a),
            }
            sections.append(report_a(a, out))
        if "b" in papers:
            b = reproduce_b(prepare(utterances, folder, front_end, seed, ["clean"]), recipe, seed)
            summary["paper_b"] = asdict(b)
            sections.append(report_b(b, out))
    (out / "report.md").write_text("\n".join(sections), encoding="utf-8")
    (out / "summary.json").write_text(json.dumps(summary, indent=1) + "\n", encoding="utf-8")
    return summary


def _long_talkers(utterances: Sequence[Utterance], pattern: str, min_seconds: Seconds) -> list[Utterance]:
    """Paper A cuts its tests from the recordings that it enrols on, so a set's own probes stay out."""
    usable = [u for u in utterances if u.role not in ("probe", "answer") and fnmatchcase(u.speaker, pattern)]
    seconds: dict[str, Seconds] = defaultdict(float)
    for utterance in track(usable, "Durations"):
        if seconds[utterance.speaker] < min_seconds:
            samples, rate = utterance.audio()
            seconds[utterance.speaker] += len(samples) / rate
    chosen = [utterance for utterance in usable if seconds[utterance.speaker] >= min_seconds]
    if (found := len({utterance.speaker for utterance in chosen})) < 2:
        raise SetupError(
            f"Paper A needs two or more speakers named {pattern} with {min_seconds:g} s of audio each; "
            f"found {found}. Lower --min-seconds, or run --paper b alone."
        )
    return chosen
