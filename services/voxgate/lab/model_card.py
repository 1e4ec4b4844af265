"""The page in a bundle that says what it was trained on, and how."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict

from voxgate.lab.corpus import Utterance
from voxgate.lab.recipe import Recipe
from voxgate.models.bundle import Bundle

_GENDERS = {"f": "female", "m": "male", "": "not given"}
# What a part owes to others whatever the corpus, by a pattern of its name.
_SOURCES = {
    "lexicon": (
        "The lexicon derives from the CMU Pronouncing Dictionary (Carnegie Mellon University, BSD licence) "
        "and pypinyin (MIT)."
    ),
    "embedding_cohort": (
        "The part `embedding_cohort` is fitted on the outputs of CAM++ (3D-Speaker, Apache-2.0)."
    ),
    "*_whisper_*": (
        "The parts `phones_whisper_*` and `adapter_whisper_*` are fitted on the outputs of OpenAI's Whisper."
    ),
}


def write_model_card(
    bundle: Bundle,
    utterances: Sequence[Utterance],
    recipe: Recipe,
    seed: int,
    calibration: str,
    credit: Sequence[str],
) -> None:
    """`calibration` names what the thresholds were fitted on. No speaker is named."""
    groups: dict[tuple[str, str], list[Utterance]] = defaultdict(list)
    for utterance in utterances:
        groups[utterance.language, _GENDERS[utterance.gender]].append(utterance)
    options = asdict(recipe) | {"seed": seed}
    options["paper"] = options.pop("paper_framing")
    lines = [
        "# Model card",
        "",
        "A Voxgate bundle: background models for speaker verification, gender classifiers, phone models for",
        "answers and codes, and the calibration of their scores. `voxgate train` rebuilds it.",
        "",
        "## Training data",
        "",
        "| Language | Gender | Speakers | Recordings | With text |",
        "|---|---|---|---|---|",
        *(
            f"| {language} | {gender} | {len({each.speaker for each in own})} | {len(own)} | "
            f"{sum(bool(each.text) for each in own)} |"
            for (language, gender), own in sorted(groups.items())
        ),
        "",
        "Each recording was also used with synthetic noise, a simulated telephone, and another speed.",
        f"Scores are calibrated on {calibration}, none of whose speakers are in the table.",
        "",
        "## Credit",
        "",
        *(f"- {line}" for line in credit or ["None was given. `voxgate train --credit` adds it."]),
        *(f"- {line}" for parts, line in _SOURCES.items() if any(bundle.folder.glob(f"{parts}.npz"))),
        "",
        "## Limits",
        "",
        "- Error rates hold for speakers, languages and channels like those of the calibration data.",
        "  Check them on yours with `voxgate evaluate`, and refit them with `voxgate calibrate`.",
        "- Without CAM++, an enrolment that repeats a few words, such as digits, is held to a stricter",
        "  threshold, and so is a noisy one when the reply is noisy too.",
        "  How much stricter is fitted on spoken digits alone.",
        "- The gender classifiers say how a voice sounds, which need not be the person's gender.",
        "- The cohorts are models of the training speakers' voices, without their names.",
        "  Share the bundle only as far as those speakers' consent goes.",
        "",
        "## Recipe",
        "",
        "| Option | Value |",
        "|---|---|",
        *(f"| `--{name.replace('_', '-')}` | {value} |" for name, value in options.items()),
    ]
    (bundle.folder / "MODEL_CARD.md").write_text("\n".join(lines) + "\n", encoding="utf-8")
