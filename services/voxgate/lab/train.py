"""Builds a whole bundle from a corpus: the features, each model, then calibration on other speakers."""

import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from voxgate.feature.front_end import FrontEnd
from voxgate.fusion.voice import DEFAULT_RATE, RATES
from voxgate.lab.calibrate_answers import calibrate_answers
from voxgate.lab.calibrate_shared_words import write_discounts
from voxgate.lab.calibrate_voice import calibrate_voice, require_support
from voxgate.lab.corpus import Utterance, has_table, read_answer_trials, read_utterances
from voxgate.lab.digit_replies import holds_digits
from voxgate.lab.digit_voices import measure_digit_voices
from voxgate.lab.held_out import hold_out
from voxgate.lab.model_card import write_model_card
from voxgate.lab.recipe import Recipe
from voxgate.lab.train_classic import require_speakers, train_classic
from voxgate.lab.train_embedding import train_embedding_cohort
from voxgate.lab.train_hmm import train_hmm
from voxgate.lab.training_set import prepare
from voxgate.lab.voice_trials import TrialSet
from voxgate.lab.voice_workers import VoiceWorkers
from voxgate.lab.whisper.head import train_phone_head
from voxgate.models.bundle import Bundle
from voxgate.models.engines import Models
from voxgate.runtime.errors import SetupError

_LANGUAGES = {"en": "English", "zh": "Mandarin"}


def read_corpus(sets: Sequence[Path]) -> list[Utterance]:
    """A name means the same person in every set, so a gender given once holds for all their recordings."""
    utterances = list(dict.fromkeys(utterance for folder in sets for utterance in read_utterances(folder)))
    genders: dict[str, str] = {}
    for each in utterances:
        if each.gender and genders.setdefault(each.speaker, each.gender) != each.gender:
            raise SetupError(f"The speaker {each.speaker!r} is listed as both f and m.")
    return [replace(each, gender=genders.get(each.speaker, "")) for each in utterances]


@dataclass(frozen=True)
class Training:
    utterances: Sequence[Utterance]
    out: Path
    recipe: Recipe
    seed: int = 0
    calibrate_on: Sequence[Path] = ()
    """With none, some speakers of the corpus are set aside."""
    credit: Sequence[str] = ()
    features: Path | None = None

    def run(self, engines: Models) -> None:
        """Checks what it can before the long work starts. `out` appears only at the end."""
        if any(self.out.glob("*")):
            raise SetupError(f"{self.out} is not empty. Give a new folder.")
        _require_trainable(self.utterances)
        self.out.parent.mkdir(parents=True, exist_ok=True)
        # Beside the result, since the features are large and /tmp is often memory.
        with tempfile.TemporaryDirectory(dir=self.out.parent, prefix=".training-") as scratch:
            models = replace(engines, bundle=Bundle(Path(scratch, "bundle")))
            sets, utterances = self.calibrate_on, self.utterances
            if not sets:
                sets = [Path(scratch, "held-out")]
                utterances = hold_out(utterances, sets[0], self.seed)
                _require_trainable(utterances, " once some are set aside for calibration")
            voices, answers = _calibration_sets(sets, utterances)
            self._fit(utterances, self.features or Path(scratch, "features"), models)
            calibrate_voice(models, voices)
            if digits := [folder for folder in answers if holds_digits(folder)]:
                _calibrate_shared_words(models, digits)
            named = ", ".join(f"`{folder.resolve().name}`" for folder in self.calibrate_on)
            calibration = named or "recordings set aside from the corpus"
            write_model_card(models.bundle, utterances, self.recipe, self.seed, calibration, self.credit)
            try:
                calibrate_answers(models, answers)
            except SetupError as shortfall:
                # Whether there are enough answers shows only now, and the models may have taken hours.
                models.bundle.folder.replace(self.out)
                raise SetupError(
                    f"{shortfall} The models are kept in {self.out}, which cannot be served before: "
                    f"voxgate calibrate SET --only answers --bundle {self.out} --out {self.out}"
                ) from shortfall
            models.bundle.folder.replace(self.out)

    def _fit(self, utterances: Sequence[Utterance], features: Path, models: Models) -> None:
        transcribed = {each.language for each in utterances if each.text}
        for language in sorted(_LANGUAGES.keys() - transcribed):
            _warn(f"No {_LANGUAGES[language]} recording has text, so this bundle will not check its answers.")
        front_end = FrontEnd(mel="whisper" in models.engines, cepstra=self.recipe.paper_framing)
        examples = prepare(utterances, features, front_end, self.seed)
        train_classic(examples, models.bundle, self.recipe, self.seed)
        train_embedding_cohort(examples, models, self.seed)
        train_phone_head(train_hmm(examples, models.bundle, self.seed), models, self.seed)


def _calibrate_shared_words(models: Models, folders: Sequence[Path]) -> None:
    workers = VoiceWorkers(replace(models, engines=frozenset()))
    trials = [trial for folder in folders for trial in measure_digit_voices(workers, folder)]
    try:
        write_discounts(models.bundle, trials)
    except SetupError as shortfall:
        _warn(f"{shortfall} The built-in discount for shared words is kept, unchecked on these models.")


def _require_trainable(utterances: Sequence[Utterance], when: str = "") -> None:
    require_speakers(utterances, when)
    if not any(each.text for each in utterances):
        raise SetupError(f"No recording has its words in the `text` column{when}. The HMM engine needs them.")


def _calibration_sets(sets: Sequence[Path], trained_on: Sequence[Utterance]) -> tuple[list[Path], list[Path]]:
    """Those for the voice, and those for answers and codes."""
    voices = [folder for folder in sets if has_table(folder, "trials")]
    answers = [folder for folder in sets if has_table(folder, "answers") or holds_digits(folder)]
    if unused := [folder for folder in sets if folder not in voices + answers]:
        raise SetupError(f"{unused[0]} is not a folder with trials.tsv, answers.tsv or digits in it.")
    if not answers:
        raise SetupError("None of the sets to calibrate on has answers.tsv, so answers could not be checked.")
    known = {each.speaker for each in trained_on}
    for folder in sets:
        listed = read_utterances(folder) if has_table(folder, "utterances") else []
        if both := sorted(known.intersection(each.speaker for each in listed)):
            raise SetupError(f"{both[0]!r} is in both the corpus and {folder}. Calibrate on other speakers.")
        if has_table(folder, "answers"):
            read_answer_trials(folder)
    trials = [TrialSet(folder) for folder in voices]
    require_support(trials, RATES[-1])
    try:
        require_support(trials, DEFAULT_RATE)
    except SetupError as shortfall:
        _warn(f"The default threshold will be extrapolated. {shortfall}")
    if not any(map(holds_digits, answers)):
        _warn(
            "No set holds spoken digits, so codes keep the built-in calibration, and voices the built-in "
            "discount for shared words, unchecked on these models."
        )
    return voices, answers


def _warn(message: str) -> None:
    print(f"Warning: {message}", file=sys.stderr)
