import csv
import io
import random

import numpy as np
import pytest
import soundfile

from voxgate.lab.corpus import read_answer_trials, read_speaker_trials, read_utterances
from voxgate.lab.tables import read_table
from voxgate.runtime.errors import SetupError

TABLE = (
    "path\tspeaker\tgender\trole\ttext\nclips/a.wav\t007\tf\tenroll\t台北\nclips/b.wav\tbo\t\tprobe\tyes\n"
)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "clips").mkdir()
    for name in "ab":
        soundfile.write(tmp_path / f"clips/{name}.wav", np.linspace(0, 0.5, 16000), 8000)
    (tmp_path / "utterances.tsv").write_text(TABLE, encoding="utf-8")
    return tmp_path


@pytest.mark.parametrize(
    "saved",
    [
        TABLE.encode("utf-8-sig"),
        TABLE.replace("\n", "\r\n").encode("utf-16"),
        TABLE.replace("\n", "\r").encode(),
        TABLE.replace("\t", ";").encode(),
        ("sep=,\n" + TABLE.replace("\t", ", ")).encode(),
        ("Our callers\t\t\n\n" + TABLE.replace("\n", "\t\t\n\t\t\n")).encode(),
        TABLE.replace("path\tspeaker", '"Path"\t SPEAKER ').replace("\tf\t", "\tFemale\t").encode(),
        TABLE.replace("/", "\\").encode(),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(folder, saved):
    plain = read_utterances(folder)
    assert [(u.speaker, u.gender, u.text) for u in plain] == [("007", "f", "台北"), ("bo", "", "yes")]
    (folder / "utterances.tsv").write_bytes(saved)
    assert read_utterances(folder) == plain


@pytest.mark.parametrize("delimiter", "\t,;")
def test_any_cell_that_a_spreadsheet_quotes_comes_back(tmp_path, delimiter):
    rng = random.Random(0)
    rows = [[f"p{n}", "".join(rng.choices('a北,;" ', k=6)).strip()] for n in range(300)]
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([["path", "text"], *rows])
    (tmp_path / "t.csv").write_bytes(text.getvalue().encode())
    assert [[row["path"], row["text"]] for row in read_table(tmp_path / "t.csv")] == rows


def test_a_lone_quote_in_a_transcript_swallows_nothing(folder):
    (folder / "utterances.tsv").write_text(TABLE.replace("台北", '"Stop'), encoding="utf-8")
    assert [u.text for u in read_utterances(folder)] == ['"Stop', "yes"]


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (TABLE.encode("gbk"), "line 2: this is not Unicode"),
        (TABLE.replace("speaker", "who").encode(), "line 1: the header has no column speaker"),
        (TABLE.replace("gender", "role").encode(), "line 1: there are two columns named role"),
        (TABLE.replace("\tbo", "\t").encode(), "line 3: speaker is empty"),
        (TABLE.replace("yes", "yes\tno").encode(), "line 3: the row has 6 cells"),
        (TABLE.replace("probe", "test").encode(), "line 3: role is 'test'"),
        (TABLE.replace("b.wav", "c.wav").encode(), "line 3: there is no file"),
        (TABLE.replace("\t", ",").replace("台", '"').encode(), "line 2: a quoted cell"),
        (b"path\tspeaker\n", "no rows"),
        (b"", "line 1: the header has no column"),
    ],
)
def test_an_error_names_the_line_and_the_cause(folder, saved, message):
    (folder / "utterances.tsv").write_bytes(saved)
    with pytest.raises(SetupError, match=message):
        read_utterances(folder)


def test_trials_need_an_enrolled_speaker_and_a_known_label(folder):
    (folder / "trials.csv").write_text("speaker,path,label\n007,clips/b.wav,NonTarget\n")
    assert [(t.speaker, t.target) for t in read_speaker_trials(folder)] == [("007", False)]
    (folder / "trials.csv").write_text("speaker,path,label\n7,clips/b.wav,target\n")
    with pytest.raises(SetupError, match="line 2: the speaker '7' has no utterance"):
        read_speaker_trials(folder)
    (folder / "answers.tsv").write_text("path\texpected\tlabel\nclips/b.wav\tyes\tright\n")
    with pytest.raises(SetupError, match="line 2: label is 'right'"):
        read_answer_trials(folder)


@pytest.fixture
def kaldi(folder):
    data = folder / "data/train"
    data.mkdir(parents=True)
    files = {
        "wav.scp": "rec clips/a.wav\n",
        "segments": "u1 rec 0.25 0.75\nu2 rec 1.0 -1\n",
        "utt2spk": "u1 ann\nu2 li\n",
        "spk2gender": "ann f\n",
        "text": "u1 good  morning\nu2 早上 好\n",
    }
    for name, text in files.items():
        (data / name).write_text(text, encoding="utf-8")
    return data


def test_a_kaldi_folder_with_segments(kaldi):
    first, second = read_utterances(kaldi)
    assert (first.speaker, first.gender, first.language, first.text) == ("ann", "f", "en", "good  morning")
    assert (second.gender, second.language, second.role) == ("", "zh", "train")
    assert [len(u.audio()[0]) for u in (first, second)] == [4000, 8000]
    assert second.audio()[0][0] == pytest.approx(0.25, abs=1e-3)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("wav.scp", "rec flac -dc a.flac |\n", "wav.scp, line 1: this is a command"),
        ("wav.scp", "other clips/a.wav\n", "segments, line 1: rec is not in wav.scp"),
        ("segments", "u1 rec 2 1\n", "segments, line 1: expected an utterance"),
        ("utt2spk", "u1 ann\nu1 li\n", "utt2spk, line 2: u1 is already on line 1"),
    ],
)
def test_a_broken_kaldi_folder(kaldi, name, text, message):
    (kaldi / name).write_text(text)
    with pytest.raises(SetupError, match=message):
        read_utterances(kaldi)
