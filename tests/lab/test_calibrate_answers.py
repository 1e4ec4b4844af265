import json
import shutil
from dataclasses import replace

import pytest
import typer
from typer.testing import CliRunner

from voxgate.cli.evaluate import answer
from voxgate.feature.front_end import FrontEnd
from voxgate.fusion.text import TextFusion, weigh
from voxgate.keyword.checker import TextChecker
from voxgate.lab.answer_trials import AnswerSet
from voxgate.lab.calibrate_answers import Folds, calibrate_answers
from voxgate.lab.digit_replies import DigitSet
from voxgate.models.bundle import BUILTIN, Bundle
from voxgate.runtime.errors import SetupError


def subset(source, folder, rows):
    folder.mkdir()
    (folder / "audio").symlink_to(source / "audio")
    shutil.copy(source / "utterances.tsv", folder)
    header, *lines = (source / "answers.tsv").read_text(encoding="utf-8").splitlines()
    (folder / "answers.tsv").write_text("\n".join([header, *lines[rows]]), encoding="utf-8")
    return folder


@pytest.fixture
def own(builtin, tmp_path):
    return replace(builtin, bundle=Bundle(shutil.copytree(BUILTIN, tmp_path / "bundle")))


def test_evaluate_writes_a_row_for_each_trial_in_order(dev, tmp_path):
    app = typer.Typer()
    app.command()(answer)
    folder, scores = subset(dev / "read", tmp_path / "set", slice(29, None, -1)), tmp_path / "scores.tsv"
    result = CliRunner().invoke(app, [str(folder), "--scores", str(scores), "--json"], catch_exceptions=False)
    header, *rows = (line.split("\t") for line in scores.read_text().splitlines())
    assert header == ["score", "accept"]
    assert all((float(score) >= 0) == (accept == "1") for score, accept in rows)
    assert sum((accept == "1") == (row % 3 == 2) for row, (_, accept) in enumerate(rows)) >= 29
    (figures,) = json.loads(result.stdout).values()
    assert figures["as listed"]["other EER"]["value"] == 0


def test_calibrating_refits_only_what_the_sets_hold(dev, own, tmp_path):
    before = TextFusion(own.bundle).calibrations
    (findings,) = calibrate_answers(own, [subset(dev / "read", tmp_path / "set", slice(240))])
    after = TextFusion(own.bundle).calibrations
    assert [name for name in before if before[name] != after[name]] == ["hmm/en"]
    assert findings.columns["after"]["other EER"].value < 0.03


def test_too_few_trials_are_refused(dev, own, tmp_path):
    digest = own.bundle.digest()
    with pytest.raises(SetupError, match="speakers"):
        calibrate_answers(own, [subset(dev / "read", tmp_path / "set", slice(9))])
    assert own.bundle.digest() == digest


def test_a_fold_is_judged_without_its_own_speakers(dev, builtin, tmp_path):
    folder = subset(dev / "read", tmp_path / "set", slice(240))
    trials = AnswerSet(folder, FrontEnd(mel=False)).measure(TextChecker(builtin), variants=True)
    assert {"guesses", "half", "aside"} < {trial.kind for trial in trials}
    tested = [trial for trial in trials if trial.speaker == trials[0].speaker]
    misled = [replace(t, target=not t.target) if t.speaker == trials[0].speaker else t for t in trials]
    assert Folds(misled, tested, 3).weigh(tested) == Folds(trials, tested, 3).weigh(tested)


def test_codes_joined_from_real_digits(dev, available):
    trials = DigitSet(dev / "digits", FrontEnd(), replies=4).measure(TextChecker(available))
    calibrations = TextFusion(available.bundle).calibrations
    passed = [trial.target for trial in trials if weigh(calibrations, trial.measures, trial.quality).passes]
    assert passed.count(True) >= 21 and passed.count(False) <= 2
    assert {trial.kind for trial in trials} == {"exact", "other", "wrong", "missing", "added", "swapped"}
