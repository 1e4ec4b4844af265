from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

from tests.lab.small_corpus import small_corpus
from voxgate.cli.train import app
from voxgate.feature.front_end import FrontEnd
from voxgate.fusion.service import FusionService
from voxgate.fusion.settings import FusionSettings
from voxgate.fusion.voice import VoiceFusion
from voxgate.keyword.service import KeywordService
from voxgate.lab.corpus import read_answer_trials, read_speaker_trials, read_utterances
from voxgate.lab.held_out import hold_out
from voxgate.lab.metrics import Trials
from voxgate.lab.recipe import PAPER
from voxgate.lab.train import read_corpus
from voxgate.lab.train_classic import train_classic
from voxgate.lab.training_set import prepare
from voxgate.lab.voice_workers import VoiceWorkers
from voxgate.models.bundle import Bundle
from voxgate.runtime.errors import SetupError
from voxgate.runtime.settings import Settings
from voxgate.runtime.speech import Quality, Span
from voxgate.speaker.classic import ClassicSystems
from voxgate.speaker.settings import SpeakerSettings

SMALL = {"ubm_components": 16, "rank": 12, "segments": 200, "network_epochs": 3, "cohort_iterations": 2}
# Ten speakers who can be set aside, and eight who can only train.
TAKES = [10] * 5 + [3] * 4


def train(*arguments):
    sizes = [f"--{name.replace('_', '-')}={value}" for name, value in SMALL.items()]
    return CliRunner().invoke(
        app, [*map(str, arguments), "--profile=builtin", *sizes], catch_exceptions=False
    )


def test_a_small_corpus_gives_a_whole_bundle_that_knows_new_voices(dev, builtin, tmp_path):
    out = tmp_path / "bundle"
    result = train(small_corpus(dev, tmp_path / "corpus", TAKES), "--out", out, "--credit", "speechocean762")
    assert "No Mandarin recording has text" in result.output
    assert "threshold will be extrapolated" in result.output
    assert "codes keep the built-in calibration" in result.output
    assert {path.name for path in tmp_path.iterdir()} == {"corpus", "bundle"}
    card = (out / "MODEL_CARD.md").read_text()
    assert "- speechocean762" in card
    assert "CMU Pronouncing Dictionary" in card and "whisper" not in card
    assert "| en | female | 5 |" in card
    assert "| `--rank` | 12 |" in card and "| `--paper` | False |" in card

    models = replace(builtin, bundle=Bundle(out))
    KeywordService(models, Settings())
    FusionService(models, FusionSettings())
    workers, fusion = VoiceWorkers(models), VoiceFusion.load(models.bundle, FusionSettings())
    utterances = read_utterances(dev / "accented")
    strangers = sorted({each.speaker for each in utterances if each.gender == "f"})[-4:]
    takes = [
        [each.audio() for each in [u for u in utterances if u.speaker == name][:7]] for name in strangers
    ]
    enrolled, ratios, targets = [workers.enroll(own[:4]) for own in takes], [], []
    for spoke, own in enumerate(takes):
        for replied in (workers.prepare(workers.hear([audio])) for audio in own[4:]):
            for claimed, person in enumerate(enrolled):
                measured = workers.measure(replied, person)
                ratios.append(fusion.identity(measured.whole, measured.hearing, 0.01).log_likelihood_ratio)
                targets.append(claimed == spoke)
    assert Trials.of(ratios, targets).eer() < 0.25


def test_the_papers_framing_trains_the_same_for_a_seed_and_scores(dev, tmp_path):
    utterances = read_utterances(small_corpus(dev, tmp_path / "corpus", [3] * 4))
    examples = prepare(
        utterances, tmp_path / "features", FrontEnd(False, True), conditions=["clean", "telephone"]
    )
    bundles = [Bundle(tmp_path / name) for name in ("first", "second")]
    for bundle in bundles:
        train_classic(examples, bundle, replace(PAPER, **SMALL | {"segments": 100}), seed=7)
    assert bundles[0].digest() == bundles[1].digest()
    assert bundles[0].document("manifest") == {"cepstra": True}
    systems, speech = ClassicSystems(bundles[0], SpeakerSettings()), examples[0].speech()
    quality = Quality(speech.speech_seconds, 30, 0, narrowband=False, problem=None)
    claim = systems.load_claim(systems.build(speech, examples[1].speech(), quality)[0], -5)
    own, other = (
        systems.score(systems.prepare(examples[n].speech(), quality), claim, Span(50, 200)) for n in (2, -2)
    )
    assert np.isfinite(list(own.values())).all()
    assert own["gmm-ubm"] > other["gmm-ubm"]


def test_held_out_speakers_get_trials_and_leave_the_corpus(dev, tmp_path):
    utterances = read_utterances(small_corpus(dev, tmp_path / "corpus", TAKES))
    left = {each.speaker for each in hold_out(utterances, tmp_path / "held", seed=0)}
    held = {each.path: each for each in read_utterances(tmp_path / "held")}
    genders = {each.speaker: each.gender for each in held.values()}
    assert Counter(genders.values()) == {"f": 4, "m": 4}
    assert left == {each.speaker for each in utterances} - set(genders)
    for trial in read_speaker_trials(tmp_path / "held"):
        assert trial.target == (held[trial.path].speaker == trial.speaker)
        assert held[trial.path].gender == genders[trial.speaker]
    answers = read_answer_trials(tmp_path / "held")
    assert {trial.kind for trial in answers} == {"exact", "other", "near"}
    for trial in answers:
        said, expected = held[trial.path].text.split(), trial.expected.split()
        assert trial.target == (said == expected)
        if trial.kind == "near":
            assert sum(a != b for a, b in zip(said, expected, strict=True)) == 1


@pytest.mark.parametrize(
    ("takes", "columns", "cause"),
    [
        ([2] * 3, ("path", "speaker", "gender", "text"), "at least 4 women and 4 men.* has 3 and 3"),
        ([2] * 5, ("path", "speaker", "text"), "`gender` column.* has 0 and 0"),
        ([2] * 5, ("path", "speaker", "gender"), "`text` column"),
        ([2] * 5, ("path", "speaker", "gender", "text"), "set aside 8 speakers"),
        ([9] * 6, ("path", "speaker", "gender", "text"), "has 2 and 2 once some are set aside"),
    ],
)
def test_an_unusable_corpus_is_refused_and_nothing_is_left(dev, tmp_path, takes, columns, cause):
    with pytest.raises(SetupError, match=cause):
        train(small_corpus(dev, tmp_path / "corpus", takes, columns), "--out", tmp_path / "bundle")
    assert [path.name for path in tmp_path.iterdir()] == ["corpus"]


def test_calibrating_on_training_speakers_and_overwriting_are_refused(dev, tmp_path):
    corpus = small_corpus(dev, tmp_path / "corpus", [1] * 4)
    with pytest.raises(SetupError, match="in both the corpus and"):
        train(corpus, "--out", tmp_path / "bundle", "--calibrate-on", dev / "accented")
    with pytest.raises(SetupError, match="is not empty"):
        train(corpus, "--out", corpus)


def test_a_speaker_has_one_gender_across_sets(dev, tmp_path):
    marked = small_corpus(dev, tmp_path / "marked", [1])
    bare = small_corpus(dev, tmp_path / "bare", [2], ("path", "speaker"))
    assert {each.gender for each in read_corpus([marked, bare])} == {"f", "m"}
    table = small_corpus(dev, tmp_path / "swapped", [1]) / "utterances.tsv"
    table.write_text(table.read_text().replace("\tf\t", "\tm\t"))
    with pytest.raises(SetupError, match="both f and m"):
        read_corpus([marked, table.parent])
