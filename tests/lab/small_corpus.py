"""Small corpora of real speech, as tables that point into dev/accented."""

from voxgate.lab.corpus import read_utterances
from voxgate.lab.findings import write_scores

COLUMNS = ("path", "speaker", "gender", "language", "text")


def small_corpus(dev, folder, takes, columns=COLUMNS):
    """For each number in `takes`, a woman and a man with that many recordings of about 4 s."""
    utterances, chosen = read_utterances(dev / "accented"), []
    for gender in "fm":
        names = sorted({each.speaker for each in utterances if each.gender == gender})
        for name, count in zip(names, takes, strict=False):
            chosen += [each for each in utterances if each.speaker == name][:count]
    rows = ([getattr(each, column) for column in columns] for each in chosen)
    write_scores(folder / "utterances.tsv", columns, rows)
    return folder
