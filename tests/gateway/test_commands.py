"""The `voxgate` command against a running gateway."""

import csv
import json

import pytest

from tests.gateway.site import QUESTIONS, USER, Tenant
from tests.processes import run
from tests.recordings import silence, wav
from voxgate.gateway.store import schema

QUESTION, ANSWER = next(iter(QUESTIONS.items()))


def saved(folder, name, data):
    (folder / name).write_bytes(data)
    return folder / name


def printed(result):
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


@pytest.fixture
def takes(tmp_path, owner):
    return [saved(tmp_path, f"take {index}.mp3", data) for index, data in enumerate(owner.enrollment())]


def test_enrol_verify_and_log_in(tenant, takes, tmp_path, owner, stranger):
    assert "--consent" in tenant.run("enroll", USER, *takes).stderr
    assert (
        tenant.run("enroll", USER, *takes, "--consent", "--question", QUESTION, "--answer", ANSWER).returncode
        == 0
    )
    clips = [wav(owner.say(ANSWER)), wav(stranger.say(ANSWER)), b"not audio", wav(silence(2))]
    results = [tenant.run("verify", USER, saved(tmp_path, "clip.wav", clip), "--json") for clip in clips]
    assert [result.returncode for result in results] == [0, 1, 2, 3]
    assert json.loads(results[3].stdout)["problem"] == "no_speech"
    assert "AUDIO_UNREADABLE" in results[2].stderr
    assert tenant.run("verify", USER, tmp_path / "absent.wav").returncode == 2

    assert QUESTION in tenant.run("challenge", USER).stdout
    challenge = tenant.challenge()
    reply = saved(tmp_path, "reply.wav", wav(*tenant.replies(challenge)))
    assert tenant.run("respond", challenge.id, reply).stdout == "ACCEPT\n"
    assert tenant.run("respond", challenge.id, reply).returncode == 2
    assert printed(tenant.run("decision", challenge.id, "--json"))["token"]


def test_administration(site, owner, tmp_path):
    def operate(*arguments):
        return run(*arguments, address=site.address, data_dir=site.data)

    tenant = Tenant(site, owner)
    tenant.enroll()
    key = printed(tenant.run("keys", "create", "app", "--scope", "authenticate"))
    assert printed(tenant.run("keys", "rotate", key["id"]))["secret"] != key["secret"]
    assert printed(tenant.run("keys", "revoke", key["id"]))["expire_time"]
    assert len(tenant.run("keys", "list").stdout.splitlines()) == 3
    assert len(printed(tenant.run("keys", "signing", "--rotate"))["keys"]) == 2
    assert (
        printed(tenant.run("tenants", "update", "--minimum-level", "high"))["policy"]["minimum_level"]
        == "LEVEL_HIGH"
    )
    assert len(printed(tenant.run("users", "set-question", USER, "Town?", "Taipei"))["questions"]) == 3
    assert tenant.run("users", "totp", USER).stdout.startswith("otpauth://")
    assert printed(tenant.run("users", "unlock", USER)) == printed(tenant.run("users", "list"))
    assert tenant.run("users", "export", USER, "--out", tmp_path / "a.json").returncode == 0
    assert (tmp_path / "a.json").stat().st_mode & 0o077 == 0
    assert "UNSAFE_CHANGE" in operate("tenants", "delete", tenant.name).stderr
    assert printed(tenant.run("users", "opt-out", USER))["state"] == "USER_STATE_OPTED_OUT"
    assert printed(tenant.run("audit", "--limit", "1"))["action"] == "user.opted_out"
    assert printed(operate("tenants", "delete", tenant.name)) == {}
    assert printed(operate("tenants", "create", tenant.name))["key"]["secret"]
    assert printed(operate("models", "list"))["models"][0]["active"]
    assert printed(operate("master-key", "rotate"))["rewrapped"] == "0"


def test_import_reports_each_row_and_resumes(tenant, takes, tmp_path):
    def import_rows(date_for_bob):
        rows = [[USER, take.name, "2024-03-01", QUESTION, ANSWER] for take in takes]
        rows += [["bob", take.name, date_for_bob, "", ""] for take in takes]
        rows += [
            ["=cmd()", "absent.wav", "2024-03-01", "", ""],
            ["carol", takes[0].name, "2024-03-01", "", ""],
        ]
        with (tmp_path / "users.csv").open("w", encoding="utf-8-sig", newline="") as file:
            csv.writer(file, delimiter=";").writerows(
                [["User", "Path", "consent_date", "question", "answer"], *rows]
            )
        result = tenant.run("users", "import", tmp_path / "users.csv", "--report", tmp_path / "report.csv")
        assert result.returncode == 2
        report = list(csv.DictReader((tmp_path / "report.csv").read_text("utf-8-sig").splitlines()))
        assert [int(row["line"]) for row in report] == list(range(2, 16))
        return {row["user"]: (row["result"], row["detail"]) for row in report}

    tenant.client.opt_out("carol")
    first = import_rows("01/02/2024")
    assert {user: result for user, (result, _) in first.items()} == {
        USER: "enrolled",
        "bob": "failed",
        "'=cmd()": "failed",
        "carol": "skipped",
    }
    assert "line 8" in first["bob"][1]
    assert "YYYY-MM-DD" in first["bob"][1]
    second = import_rows("2024/2/1")
    assert (second[USER][0], second["bob"][0]) == ("skipped", "enrolled")
    assert tenant.client.user("bob").consent.time.ToJsonString() == "2024-02-01T00:00:00Z"
    assert len(tenant.rows(schema.recordings)) == 6
    assert tenant.log_in()
