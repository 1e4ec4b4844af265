"""The page in Chromium, whose fake microphone plays real people's speech in real time."""

import re
import shutil
import socket

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.conftest import needs
from tests.recordings import RATE, DigitSpeaker, silence, wav
from tests.web.site import ANSWER, QUESTION, Site, reading
from voxgate.client import ApiError

PHONE = {"width": 360, "height": 740}
MARKUP = "<img src=x onerror=alert(1)>{user}$&"

expect.set_options(timeout=60_000)


class Microphone:
    """Chromium reads the file anew each time the page opens the microphone."""

    def __init__(self, file):
        self.file = file
        self.hold(silence(1))

    def hold(self, samples):
        self.file.write_bytes(wav(np.concatenate([silence(0.5), samples])))


@pytest.fixture(scope="module")
def microphone(tmp_path_factory):
    return Microphone(tmp_path_factory.mktemp("microphone") / "speech.wav")


@pytest.fixture(scope="module")
def browser(microphone):
    needs(shutil.which("chromium"), "needs chromium")
    flags = [
        "--disable-gpu",
        "--disable-quic",
        "--deny-permission-prompts",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-audio-capture={microphone.file}%noloop",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


@pytest.fixture
def page(browser, site):
    """Any script error or breach of the content security policy fails the test."""
    with browser.new_context(permissions=["microphone"], viewport=PHONE, locale="en-GB") as context:
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("request", lambda request: "//127.0.0.1:" in request.url or faults.append(request.url))
        page.goto(site.url)
        yield page
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
        assert not faults


def enter(page, name):
    expect(page.locator("#user")).to_be_focused()
    page.locator("#user").fill(name)
    page.keyboard.press("Enter")


def start_reading(page, answer):
    expect(page.locator("#consent")).to_be_focused()
    for key in ("Space", "Tab", "Tab"):
        page.keyboard.press(key)
    page.keyboard.type(answer)
    page.keyboard.press("Enter")


def log_in(page, microphone, speaker):
    """By keyboard, and with nothing pressed to stop."""
    if page.locator("#again").is_visible():
        page.keyboard.press("Enter")
    expect(page.locator("#record")).to_be_focused()
    microphone.hold(speaker.reply(ANSWER, page.locator("#digits").text_content()))
    page.keyboard.press("Space")
    expect(page.locator("#verdict")).to_be_visible()
    return page.locator("#outcome").text_content()


def test_a_person_enrols_and_is_accepted_and_another_voice_is_rejected(page, microphone, owner, name, dev):
    enter(page, name)
    microphone.hold(reading(owner, takes=3)[: 15 * RATE])
    start_reading(page, ANSWER)
    expect(page.locator("blockquote")).to_be_visible()
    expect(page.locator("#recorder")).to_have_attribute("style", re.compile(r"--level: 0\.[3-9]"))
    expect(page.locator("#ring")).to_have_attribute("aria-valuenow", re.compile(r"^[3-9]\d$"))
    expect(page.locator("#notice")).to_contain_text("Your voice is enrolled")
    expect(page.locator("#asked")).to_have_text("Which street did you grow up on?")

    # A few honest replies in a hundred are refused, and a busy machine drops audio.
    assert any(log_in(page, microphone, owner) == "Accepted" for _ in range(4))
    expect(page.locator("[data-factor] .mark")).to_have_text(["Passed"] * 3)
    expect(page.locator(".timings li")).to_have_text([re.compile(r"\d ms")] * 4)

    assert log_in(page, microphone, DigitSpeaker(dev, "george")) == "Rejected"
    expect(page.locator("[data-factor=identity] .mark")).to_have_text("Failed")


def test_a_returning_user_is_advised_after_silence_in_either_language(page, microphone, regular):
    enter(page, regular)
    expect(page.locator("#asked")).to_have_text(QUESTION)
    microphone.hold(silence(1))
    page.get_by_role("button", name="Press, then speak").click()
    page.get_by_role("button", name="Listening").click()
    expect(page.locator("#verdict")).to_contain_text("Check that the right microphone is chosen")

    page.get_by_role("button", name="繁體中文").click()
    expect(page.locator("#verdict")).to_contain_text("請確認選對了麥克風")
    expect(page.get_by_text("請和註冊時一樣使用英語")).to_be_visible()
    page.reload()
    expect(page.get_by_label("你的名稱")).to_have_value(regular)


def test_a_refused_microphone_is_explained_and_keeps_the_challenge(page, regular):
    page.context.clear_permissions()
    enter(page, regular)
    page.get_by_role("button", name="Press, then speak").click()
    expect(page.get_by_role("alert")).to_contain_text("allow the microphone")
    expect(page.get_by_role("button", name="Press, then speak")).to_be_visible()


def test_nothing_is_read_without_consent_or_with_a_refused_answer(page, name):
    enter(page, name)
    page.get_by_label("Your answer").fill("no")
    page.keyboard.press("Enter")
    expect(page.locator("#consent")).to_be_focused()
    page.keyboard.press("Space")
    page.get_by_role("button", name="Record my voice").click()
    expect(page.get_by_role("alert")).to_contain_text("too short")
    expect(page.get_by_label("Your answer")).to_be_focused()
    expect(page.locator("blockquote")).to_be_hidden()


def test_enrolling_again_can_fail_be_repeated_and_be_abandoned(page, microphone, voxgate, regular):
    before = voxgate.user(regular)
    enter(page, regular)
    microphone.hold(silence(1))
    page.get_by_role("button", name="Enrol again").click()
    start_reading(page, "Maple Avenue")
    page.get_by_role("button", name="Listening").click()
    expect(page.get_by_role("alert")).to_contain_text("No speech was heard")
    page.get_by_role("button", name="Press to read it again").click()
    expect(page.get_by_role("button", name="Listening")).to_be_visible()
    page.get_by_role("button", name="Start over").click()
    expect(page.locator("#user")).to_be_focused()
    expect(page.locator("#notice")).to_be_hidden()
    assert voxgate.user(regular) == before


def test_a_locked_user_is_told_until_when(page, voxgate, enroll, name):
    enroll(name)
    while not voxgate.user(name).HasField("locked_until"):
        voxgate.authenticate(voxgate.challenge(name).id, wav(silence(0.2)))
    enter(page, name)
    expect(page.get_by_role("alert")).to_contain_text(re.compile(r"try again at .*\d:\d\d:\d\d"))
    expect(page.locator("#record")).to_be_hidden()


def test_a_users_text_stays_text_and_they_can_be_erased(page, voxgate, enroll):
    enroll(MARKUP, question=MARKUP + "x" * 150)
    enter(page, MARKUP)
    expect(page.locator("#asked")).to_contain_text(MARKUP)
    expect(page.locator("#who")).to_have_text(MARKUP)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Erase my data").click()
    expect(page.get_by_role("alert")).to_contain_text(f"of {MARKUP} have been erased")
    with pytest.raises(ApiError, match="USER_NOT_FOUND"):
        voxgate.user(MARKUP)


def test_a_gateway_that_is_down_is_explained(page, name, tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with Site(tmp_path, address=f"127.0.0.1:{deaf.getsockname()[1]}", api_key="unused") as alone:
            page.goto(alone.url)
            enter(page, name)
            expect(page.get_by_role("alert")).to_contain_text("Voxgate is not answering")
            assert alone.stop() == 0
