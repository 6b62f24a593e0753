import os
import shutil
import socket
import threading
from pathlib import Path

import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright

from samples import machine_text, plain_text
from served import local_app

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
KEY = "sesame"
MARKUP = '<img src=x onerror="document.title=1"> <b>bold</b>'

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="chromium is not on PATH")


@pytest.fixture(scope="module")
def url(saved, links):
    server = uvicorn.Server(uvicorn.Config(local_app(saved, links, KEY), log_level="error", lifespan="off"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        server.should_exit = True
        thread.join()


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=30_000)
    # No host name resolves, so neither the page nor Chromium itself can reach beyond this machine.
    offline = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--disable-gpu"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=offline)


@pytest.fixture
def page(browser, url, request):
    """Set HIDETECT_SCREENSHOTS to a folder to keep a picture of how each test leaves the page."""
    page = browser.new_page(viewport={"width": 1000, "height": 800})
    faults = []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda sent: sent.url.startswith((url, "data:")) or faults.append(sent.url))
    page.goto(url)
    yield page
    if folder := os.environ.get("HIDETECT_SCREENSHOTS"):
        page.screenshot(path=Path(folder) / f"{request.node.name}.png", full_page=True)
    page.close()
    assert faults == []


def give_key(page):
    expect(page.get_by_role("alert")).to_contain_text("needs its API key")
    page.keyboard.type(KEY)
    with page.expect_response("**/v1/detect**") as answered:
        page.keyboard.press("Enter")
    return answered.value.json()


def test_by_keyboard_passages_are_marked_exactly_and_markup_stays_text(page):
    text = f"😀🎉👩‍💻 {MARKUP} {plain_text(1, 500)}\n\n{machine_text(2, 400)} {MARKUP}"
    page.keyboard.press("Tab")
    page.keyboard.insert_text(text)
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    (result,) = give_key(page)["results"]
    expect(page.get_by_role("heading", name="Parts are likely written by AI")).to_be_focused()
    assert page.locator("mark").all_text_contents() == [text[s["start"] : s["end"]] for s in result["spans"]]
    assert page.locator("#passages").text_content() == text
    assert (page.locator("#passages :not(mark)").count(), page.title()) == (0, "hidetect")
    expect(page.locator("#result")).to_contain_text("evidence, not proof")
    expect(page.locator("#rate")).to_contain_text("flag at most")
    expect(page.locator("#stage")).to_contain_text("first" if result["stage"] == "coarse" else "second")


def test_on_a_dark_phone_a_dropped_file_is_judged(page):
    page.set_viewport_size({"width": 360, "height": 700})
    page.emulate_media(color_scheme="dark")
    transfer = page.evaluate_handle(
        "([text, name]) => { const t = new DataTransfer(); t.items.add(new File([text], name)); return t }",
        [plain_text(1), f"<i>{'long' * 15}.txt"],
    )
    page.dispatch_event("#text", "drop", {"dataTransfer": transfer})
    give_key(page)
    expect(page.locator("#verdict")).to_have_text("No clear sign of AI writing")
    expect(page.locator("#source")).to_contain_text("<i>long")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_what_cannot_be_judged_is_explained(page):
    page.get_by_role("button", name="Check text").click()
    expect(page.get_by_role("alert")).to_contain_text("Paste some text")
    page.get_by_label("Text").fill("Too short.")
    page.keyboard.press("Control+Enter")
    give_key(page)
    expect(page.locator("#meaning")).to_contain_text("at least 30 words")
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Check a file").click()
    chooser.value.set_files({"name": "cut.pdf", "mimeType": "application/pdf", "buffer": b"%PDF-1.7 cut"})
    expect(page.get_by_role("alert")).to_contain_text("cut.pdf")
    expect(page.locator("#result")).to_be_hidden()


def test_the_api_reference_renders_offline(page):
    page.get_by_role("link", name="API reference").click()
    expect(page.get_by_text("Detect File")).to_be_visible()
    expect(page.get_by_role("button", name="Authorize")).to_be_visible()
