"""A run as a picture: what was answered each second, and how long it took."""

import math
from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from voxgate.load.attempts import Sample, Workload
from voxgate.load.report import percentiles


def plot(samples: Sequence[Sample], workload: Workload, path: Path) -> None:
    figure = Figure(figsize=(9, 6), layout="constrained")
    answers, waits = figure.subplots(2, sharex=True)
    figure.suptitle(f"{workload.scenario}, {'streamed' if workload.stream else 'unary'}")

    scored = [sample for sample in samples if sample.outcome]
    kinds = {
        "right": [sample.ended for sample in scored if sample.right],
        "wrong or inconclusive": [sample.ended for sample in scored if not sample.right],
        "error": [sample.ended for sample in samples if sample.error],
    }
    seconds = range(math.ceil(max((sample.ended for sample in samples), default=0)) + 2)
    colours = ["tab:blue", "tab:orange", "tab:red"]
    answers.hist(list(kinds.values()), seconds, stacked=True, label=list(kinds), color=colours)
    answers.axhline(workload.rate, color="black", linestyle="--", label="arrivals")
    answers.set_ylabel("Answers a second")

    waits.plot(
        [s.ended for s in scored], [1000 * s.latency for s in scored], ".", markersize=3, label="scored"
    )
    for (name, value), style in zip(percentiles(scored).items(), ("-", "--", ":"), strict=False):
        waits.axhline(value, color="black", linestyle=style, label=f"{name} {value:.0f} ms")
    waits.set(xlabel="Seconds", ylabel="ms from the end of speech", ylim=(0, None))
    for axes in (answers, waits):
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    figure.savefig(path, format="png", dpi=120)
