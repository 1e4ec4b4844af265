"""Enrols a table of existing recordings. A user's rows together make one enrolment."""

import csv
import re
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path

import grpc

from voxgate.client import ApiError, Client, recording
from voxgate.client.times import timestamp
from voxgate.lab.tables import Row, read_table
from voxgate.runtime.errors import SetupError
from voxgate.v1.users_pb2 import USER_STATE_ENROLLED, Consent

_YEAR_FIRST = re.compile(r"^(\d{4})[-/.](\d\d?)[-/.](\d\d?)")
_ROW_FAULTS = (
    grpc.StatusCode.INVALID_ARGUMENT,
    grpc.StatusCode.FAILED_PRECONDITION,
    grpc.StatusCode.ALREADY_EXISTS,
)


def import_table(client: Client, table: Path, report: Path | None) -> None:
    """A fault of the gateway's stops the run. A fault in a row fails its user alone."""
    rows_of: dict[str, list[Row]] = defaultdict(list)
    for row in read_table(table, required=("user", "path", "consent_date")):
        rows_of[row["user"]].append(row)
    if report and report.resolve() == table.resolve():
        raise SetupError("The report would overwrite the table.")
    counts = Counter[str]()
    with ExitStack() as files:
        writers = [csv.writer(sys.stdout, delimiter="\t", lineterminator="\n")]
        if report:
            writers.append(
                csv.writer(files.enter_context(report.open("w", encoding="utf-8-sig", newline="")))
            )
        for writer in writers:
            writer.writerow(["line", "user", "result", "detail"])
        for user, rows in rows_of.items():
            result, detail = _import_patiently(client, user, rows, table.parent)
            counts[result] += 1
            for writer in writers:
                writer.writerows([row.line, _inert(user), result, _inert(detail)] for row in rows)
    summary = f"{counts['enrolled']} users enrolled, {counts['skipped']} skipped, {counts['failed']} failed."
    if counts["failed"]:
        raise SetupError(summary)
    print(summary, file=sys.stderr)


def _import_patiently(client: Client, user: str, rows: Sequence[Row], folder: Path) -> tuple[str, str]:
    """Skipping the users already done can outrun the key's rate limit."""
    for seconds in (1, 2, 4, 8):
        try:
            return _import_user(client, user, rows, folder)
        except ApiError as error:
            if error.reason not in ("RATE_LIMITED", "OVERLOADED"):
                raise
            time.sleep(seconds)
    return _import_user(client, user, rows, folder)


def _import_user(client: Client, user: str, rows: Sequence[Row], folder: Path) -> tuple[str, str]:
    try:
        if reason := _reason_to_skip(client, user):
            return "skipped", reason
        questions: dict[str, list[str]] = defaultdict(list)
        for row in rows:
            question, answer = row["question"], row["answer"]
            if (question or answer) and answer not in questions[question]:
                questions[question].append(answer)
        enrolled = client.enroll(
            user,
            *(
                recording(folder / path)
                for path in dict.fromkeys(row["path"].replace("\\", "/") for row in rows)
            ),
            consent=Consent(
                time=timestamp(max(map(_consent_time, rows))), reference=_shared(rows, "consent_reference")
            ),
            questions=questions,
            language=_shared(rows, "language").lower(),
        )
    except (ApiError, SetupError, OSError) as error:
        if isinstance(error, ApiError) and error.code not in _ROW_FAULTS:
            raise
        return "failed", str(error)
    return "enrolled", f"{enrolled.speech_seconds:.1f} s of speech"


def _reason_to_skip(client: Client, user: str) -> str:
    try:
        return "already enrolled" if client.user(user).state == USER_STATE_ENROLLED else "opted out"
    except ApiError as error:
        if error.reason != "USER_NOT_FOUND":
            raise
        return ""


def _consent_time(row: Row) -> datetime:
    try:
        given = datetime.fromisoformat(_YEAR_FIRST.sub(_as_iso, row["consent_date"]))
    except ValueError:
        # 01/02/2024 is another day in another country.
        raise row.error(f"consent_date is {row['consent_date']!r}; write it as YYYY-MM-DD.") from None
    return given if given.tzinfo else given.replace(tzinfo=UTC)


def _as_iso(date: re.Match[str]) -> str:
    return f"{date[1]}-{date[2]:0>2}-{date[3]:0>2}"


def _shared(rows: Sequence[Row], column: str) -> str:
    values = {row[column] for row in rows} - {""}
    if len(values) > 1:
        raise rows[-1].error(f"this user's rows differ in {column}.")
    return next(iter(values), "")


def _inert(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell
