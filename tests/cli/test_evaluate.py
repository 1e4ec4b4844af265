"""voxgate evaluate and voxgate calibrate, on a few real speakers."""

import json
from collections import Counter

import numpy as np
import pytest
import soundfile
from typer.testing import CliRunner

from voxgate.cli.main import build
from voxgate.lab.calibrate_voice import discounts_of
from voxgate.lab.corpus import read_utterances
from voxgate.lab.tables import read_table
from voxgate.models.bundle import BUILTIN, Bundle
from voxgate.runtime.errors import SetupError


def voxgate(*arguments):
    arguments = list(map(str, arguments))
    result = CliRunner().invoke(build(arguments[0]), arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture(autouse=True)
def without_downloads(monkeypatch):
    monkeypatch.setenv("VOXGATE_PROFILE", "builtin")


@pytest.fixture(scope="module")
def small(dev, tmp_path_factory):
    """Eight women with two probes each. The last trial is of silence."""
    folder, seen, kept = tmp_path_factory.mktemp("small"), Counter(), []
    women = [each for each in read_utterances(dev / "read") if each.gender == "f"]
    names = list(dict.fromkeys(each.speaker for each in women))[:8]
    for each in women:
        seen[each.speaker, each.role] += 1
        if each.speaker in names and each.role in ("enroll", "probe") and seen[each.speaker, each.role] <= 2:
            kept.append(each)
    soundfile.write(folder / "silence.wav", np.zeros(16000), 16000)
    utterances = [f"{u.path}\t{u.speaker}\tf\t{u.session}\t{u.role}" for u in kept]
    trials = [
        f"{name}\t{u.path}\t{'target' if name == u.speaker else 'nontarget'}"
        for name in names
        for u in kept
        if u.role == "probe"
    ]
    (folder / "utterances.tsv").write_text("\n".join(["path\tspeaker\tgender\tsession\trole", *utterances]))
    (folder / "trials.tsv").write_text(
        "\n".join(["speaker\tpath\tlabel", *trials, f"{names[0]}\tsilence.wav\ttarget"])
    )
    return folder


def test_speaker_scores_follow_the_trials(small, tmp_path):
    output = voxgate(
        "evaluate", "speaker", small, "--scores", tmp_path / "s.tsv", "--det", tmp_path / "det.png", "--json"
    )
    figures = json.loads(output)[f"{small}, as served"]["all"]
    rows = read_table(tmp_path / "s.tsv", ("score", "accept"))
    scores, accepted = (np.array([float(row[name]) for row in rows]) for name in ("score", "accept"))
    targets = np.array([row["label"] == "target" for row in read_table(small / "trials.tsv")])

    assert (figures["target trials"], figures["impostor trials"], figures["inconclusive"]) == (17, 112, 1)
    assert (accepted[-1], scores.argmin()) == (0, len(rows) - 1)
    assert scores[accepted == 1].min() > scores[accepted == 0].max()
    assert figures["false rejects as decided"]["value"] == pytest.approx(1 - accepted[targets].mean())
    assert figures["EER"]["low"] <= figures["EER"]["value"] < 0.2
    assert (tmp_path / "det.png").read_bytes().startswith(b"\x89PNG")


def test_folds_compare_systems(small):
    output = voxgate(
        "evaluate", "speaker", small, "--folds", 4, "--system", "gmm-ubm", "--system", "ivector+gmm-cohort"
    )
    assert f"{small}, gmm-ubm\n" in output
    assert f"{small}, ivector+gmm-cohort\n" in output
    assert output.count("\nEER ") == 2


def test_an_unknown_system_is_named(small):
    with pytest.raises(SetupError, match="no speaker system 'xvector'"):
        voxgate("evaluate", "speaker", small, "--system", "xvector")


def test_gender_writes_a_row_for_each_utterance(small, tmp_path):
    output = voxgate(
        "evaluate", "gender", small, "--system", "network", "--scores", tmp_path / "g.tsv", "--json"
    )
    rows = read_table(tmp_path / "g.tsv")
    assert [row["path"] for row in rows] == [row["path"] for row in read_table(small / "utterances.tsv")]
    assert sum(row["gender"] == "f" for row in rows) >= 28
    assert json.loads(output)[f"{small}, network"]["all"]["recordings"] == 16


def test_logins_admit_the_owner_and_no_replay_or_splice(dev):
    accepted = json.loads(voxgate("evaluate", "login", dev / "digits", "--turns", 1, "--json"))["Logins"][
        "accepted"
    ]
    assert accepted["genuine"]["value"] >= 0.5
    assert accepted["replay"]["value"] == accepted["wrong answer"]["value"] == 0
    assert accepted["splice"]["value"] == accepted["wrong voice"]["value"] == 0


def test_enrollment_checks_are_measured_on_both_sides(small):
    refused = json.loads(voxgate("evaluate", "enrollment", small, "--json"))["Enrolments"]["refused"]
    assert refused["honest, 20 s"]["value"] == 0
    assert refused["two voices, one file"]["value"] >= 0.6
    assert refused["one clip in four files"]["value"] == 1
    # Noise that is added after the copying hides some of it.
    assert refused["one clip twice, by telephone"]["value"] >= 0.6


def test_calibrate_refuses_too_few_speakers_and_writes_nothing(small, tmp_path):
    with pytest.raises(SetupError, match=r"Too few speakers for a false-accept rate of 0\.001: 8 speakers"):
        voxgate("calibrate", small, "--out", tmp_path / "new")
    assert not (tmp_path / "new").exists()


def test_calibrate_changes_the_calibration_alone(small, tmp_path):
    out = tmp_path / "new"
    output = voxgate("calibrate", small, "--out", out, "--false-accept-rate", 0.05)
    changed = [part.name for part in BUILTIN.iterdir() if part.read_bytes() != (out / part.name).read_bytes()]

    assert changed == ["voice_calibration.json"]
    assert Bundle(out).document("voice_calibration")["speakers"] == 8
    assert discounts_of(Bundle(out)) == discounts_of(Bundle())
    assert output.count("before") == output.count("after") == 4
    with pytest.raises(SetupError, match="is not empty"):
        voxgate("calibrate", small, "--out", out, "--false-accept-rate", 0.05)
