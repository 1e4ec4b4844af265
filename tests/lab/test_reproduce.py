import json
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

from tests.lab.small_corpus import small_corpus
from voxgate.cli.reproduce import app
from voxgate.lab.corpus import read_utterances
from voxgate.lab.recipe import PAPER
from voxgate.lab.reproduce import reproduce
from voxgate.runtime.errors import SetupError


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_paper_a_gives_its_tables_a_plot_and_a_summary(dev, tmp_path):
    corpus = small_corpus(dev, tmp_path / "corpus", [8, 8, 1])
    result = run(corpus, "--out", tmp_path / "out", "--paper", "a", "--min-seconds", 20)
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert summary["paper_a"]["speakers"] == 4
    assert summary["f_measure"] == summary["paper_a"]["tested_gender"]["50"] > 0.7
    assert summary["f_measure_claimed_gender"] == summary["paper_a"]["claimed_gender"]["50"]
    assert f"{summary['f_measure']:.4f}" in result.output
    report = (tmp_path / "out/report.md").read_text()
    assert all(f"### Table {number}" in report for number in range(1, 7))
    assert {path.name for path in (tmp_path / "out").iterdir()} == {
        "report.md",
        "summary.json",
        "paper-a.png",
    }


def test_paper_b_tests_on_speakers_that_it_did_not_train_on(dev, tmp_path):
    utterances = read_utterances(small_corpus(dev, tmp_path / "corpus", [4] * 9))
    recipe = replace(PAPER, ubm_components=8, rank=18, ivector_iterations=1, segments=150, network_epochs=2)
    results = reproduce(utterances, tmp_path, "b", "*", 120, 0, recipe=recipe)["paper_b"]
    assert (results["trained_speakers"], results["tested_speakers"]) == (12, 6)
    known = results["true_gender"]
    assert known["independent"][0.5] < 0.35
    # With gender known, strict differs from dependent only in refusing every impostor of the other gender.
    assert known["strict"][0] == pytest.approx(known["dependent"][0])
    assert known["strict"][1] == 0
    assert np.isclose(results["confidence"]["r = 0"][0], results["heard_gender"]["strict"][0])
    assert (tmp_path / "paper-b.png").stat().st_size > 10_000


@pytest.mark.parametrize(("paper", "cause"), [("a", "120 s of audio"), ("b", "speakers of each gender")])
def test_a_corpus_that_is_too_small_is_refused(dev, tmp_path, paper, cause):
    with pytest.raises(SetupError, match=cause):
        run(small_corpus(dev, tmp_path / "corpus", [1, 1]), "--out", tmp_path / "out", "--paper", paper)
