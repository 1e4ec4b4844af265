"""The manual keeps up with the code."""

import re
from pathlib import Path

from voxgate.cli.settings import AllSettings
from voxgate.v1.errors_pb2 import ErrorReason

ROOT = Path(__file__).parents[1]


def first_column(page):
    return set(re.findall(r"^\| `(\w+)` \|", (ROOT / "docs" / page).read_text(), re.MULTILINE))


def test_every_setting_is_listed():
    listed = {name for name in first_column("settings.md") if name.islower()}
    assert listed == set(AllSettings.model_fields) - {"service"}


def test_every_error_reason_is_listed():
    listed = {f"ERROR_REASON_{name}" for name in first_column("api.md") if name.isupper()}
    assert listed == set(ErrorReason.keys()[1:])


def test_links_lead_somewhere():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    links = [
        (page, link) for page in pages for link in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text())
    ]
    assert links
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []
