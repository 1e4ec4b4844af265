"""Reads the tables that users write, as a text editor or a spreadsheet saves them."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from voxgate.runtime.errors import SetupError

Value = TypeVar("Value")

_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
_TITLE_LINES = 10
_BROKEN_CELL = "Does a cell hold a separator or a line break?"


class Row(dict[str, str]):
    """Cells by lower-case column name, trimmed. A column that the table lacks reads as empty."""

    def __init__(self, cells: Iterable[tuple[str, str]], path: Path, line: int) -> None:
        super().__init__(cells)
        self.path, self.line = path, line

    def __missing__(self, column: str) -> str:
        return ""

    def error(self, cause: str) -> SetupError:
        return _error(self.path, self.line, cause)

    def choice(self, column: str, meanings: Mapping[str, Value]) -> Value:
        if (word := self[column].lower()) not in meanings:
            allowed = ", ".join(name or "empty" for name in meanings)
            raise self.error(f"{column} is {self[column]!r}; it must be one of {allowed}.")
        return meanings[word]


def read_table(path: Path, required: Sequence[str] = ("path",)) -> list[Row]:
    """The header is the first line that names the `required` columns, which no row may leave empty."""
    text = read_text(path)
    start, delimiter = _find_header(path, text, required)
    records = ((line, cells) for line, cells in _records(path, text, start, delimiter) if any(cells))
    header_line, header = next(records)
    columns = [name.lower() for name in header]
    if twice := [name for name in columns if name and columns.count(name) > 1]:
        raise _error(path, header_line, f"there are two columns named {twice[0]}.")
    rows = []
    for line, cells in records:
        if cells == header:
            continue
        row = Row(zip(columns, cells, strict=False), path, line)
        if any(cells[len(columns) :]):
            raise row.error(f"the row has {len(cells)} cells and the header {len(columns)}. {_BROKEN_CELL}")
        if empty := [name for name in required if not row[name]]:
            raise row.error(f"{empty[0]} is empty." + f" {_BROKEN_CELL}" * (len(cells) < len(columns)))
        rows.append(row)
    if not rows:
        raise SetupError(f"{path} has no rows below its header.")
    return rows


def read_text(path: Path) -> str:
    """UTF-8 or UTF-16, with every kind of line end made a newline."""
    try:
        raw = path.read_bytes()
        return io.StringIO(raw.decode(json.detect_encoding(raw)), newline=None).read()
    except OSError as error:
        raise SetupError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise _error(path, line, "this is not Unicode text. Save the file as UTF-8.") from error


def _find_header(path: Path, text: str, required: Sequence[str]) -> tuple[int, str]:
    lines = text.split("\n", _TITLE_LINES)[:_TITLE_LINES]
    candidates = [
        ([name for name in required if name not in _names(line, delimiter)], index, delimiter)
        for index, line in enumerate(lines)
        for delimiter in "\t,;"
    ]
    missing, index, delimiter = min(
        candidates, key=lambda found: (len(found[0]), found[1], found[2] not in lines[found[1]])
    )
    if missing:
        cause = (
            f"the header has no column {', '.join(missing)}. Separate columns by tabs, commas or semicolons."
        )
        raise _error(path, index + 1, cause)
    return index, delimiter


def _names(line: str, delimiter: str) -> list[str]:
    return [_unquote(cell).lower() for cell in line.split(delimiter)]


def _records(path: Path, text: str, start: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    lines = io.StringIO(text).readlines()[start:]
    if delimiter == "\t":
        # A lone quote is text here, as in a transcript. A CSV reader would swallow the rows after it.
        for number, line in enumerate(lines, start + 1):
            yield number, [_unquote(cell) for cell in line.split("\t")]
        return
    reader, number = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True), start + 1
    try:
        for cells in reader:
            yield number, [cell.strip() for cell in cells]
            number = start + reader.line_num + 1
    except csv.Error as error:
        raise _error(path, number, f"a quoted cell is not closed where it should be ({error}).") from error


def _unquote(cell: str) -> str:
    quoted = _QUOTED.fullmatch(cell.strip())
    return (quoted[1].replace('""', '"') if quoted else cell).strip()


def _error(path: Path, line: int, cause: str) -> SetupError:
    return SetupError(f"{path}, line {line}: {cause}")
