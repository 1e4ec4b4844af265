"""Reads a Kaldi data folder as the rows of a table of utterances."""

import math
import re
from pathlib import Path

from voxgate.lab.tables import Row, read_text

_HAN = re.compile("[\u4e00-\u9fff]")


def read_kaldi(folder: Path) -> list[Row]:
    """From wav.scp and utt2spk, with segments, spk2gender and text where they exist."""
    recordings, speakers = _entries(folder / "wav.scp"), _entries(folder / "utt2spk")
    segments, genders, texts = (
        _entries(folder / name) if (folder / name).exists() else {}
        for name in ("segments", "spk2gender", "text")
    )
    rows = []
    for utterance, speaker in speakers.items():
        recording, start, end = utterance, "", ""
        if not speaker["value"]:
            raise speaker.error(f"{utterance} has no speaker.")
        if segments:
            if utterance not in segments:
                raise speaker.error(f"{utterance} is not in segments.")
            recording, start, end = _segment(segments[utterance])
        if recording not in recordings:
            raise segments.get(utterance, speaker).error(f"{recording} is not in wav.scp.")
        source, text = recordings[recording], texts[utterance]["value"] if utterance in texts else ""
        cells = {
            "path": str(_audio_path(source)),
            "speaker": speaker["value"],
            "gender": _gender(genders.get(speaker["value"])),
            "session": recording if segments else "",
            "language": "zh" if _HAN.search(text) else "en",
            "text": text,
            "start": start,
            "end": end,
        }
        rows.append(Row(cells.items(), source.path, source.line))
    return rows


def _entries(path: Path) -> dict[str, Row]:
    entries: dict[str, Row] = {}
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if words := line.split(maxsplit=1):
            row = Row([("value", "".join(words[1:]).strip())], path, number)
            if entries.setdefault(words[0], row) is not row:
                raise row.error(f"{words[0]} is already on line {entries[words[0]].line}.")
    return entries


def _gender(entry: Row | None) -> str:
    return entry.choice("value", {"f": "f", "m": "m"}) if entry else ""


def _segment(entry: Row) -> tuple[str, str, str]:
    try:
        recording, start, end = entry["value"].split()
        # Kaldi writes -1 for the end of the recording.
        last = math.inf if float(end) == -1 else float(end)
        if 0 <= float(start) < last:
            return recording, start, str(last)
    except ValueError:
        pass
    raise entry.error("expected an utterance, a recording, a start and a later end in seconds.")


def _audio_path(entry: Row) -> Path:
    """Kaldi's paths are relative to the recipe's folder, which is usually two above the data folder."""
    if entry["value"].endswith("|"):
        raise entry.error("this is a command, and Voxgate runs none. Give the path of the audio file.")
    folder = entry.path.absolute().parent
    places = [base / entry["value"] for base in (folder, Path.cwd(), *folder.parents[:2])]
    return next((place for place in places if place.is_file()), places[0])
