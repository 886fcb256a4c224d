"""usage: page.py RAGSTONE URL TOKEN HOSTILE_TEXT"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

ragstone, url, token, hostile = sys.argv[1:]
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]
expect.set_options(timeout=20_000)


def background(page):
    return page.evaluate("getComputedStyle(document.documentElement).backgroundColor")


def unlock(page):
    page.goto(url)
    page.locator("#token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.locator("#status")).to_have_text("That is not the token.")
    page.locator("#token").fill(token)
    page.keyboard.press("Enter")
    expect(page.locator("#status")).to_have_text("Sources 14 · Chunks 16 · keyword search")
    expect(page.locator("#query")).to_be_focused()


def search_by_keyboard(page):
    page.keyboard.type("servi")
    expect(page.locator("#hits mark")).to_have_text(["serviced"])
    expect(page.locator("#hits .names")).to_have_text("docs/manual.md:5 Service")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator("#hits .around")).to_contain_text(["more to say", "Seals are in bin 4."])
    expect(page.locator("#hits .own mark")).to_have_text(["Service", "serviced"])
    page.keyboard.press("/")
    expect(page.locator("#query")).to_be_focused()
    page.reload()
    expect(page.locator("#hits mark")).to_have_text(["serviced"])


def ask(page):
    page.locator("#query").fill("When is the pump serviced?")
    page.keyboard.press("Enter")
    expect(page.locator("#answer-text")).to_have_text("It is serviced every 90 days 1. Cheese <b>melts</b> [?].")
    expect(page.locator("#doubts")).to_contain_text("No source supports: Cheese <b>melts</b>")
    page.get_by_role("button", name="Source 1").click()
    expect(page.locator("#citations mark")).to_contain_text("The pump is serviced every 90 days.")


def a_failed_answer_says_why(page):
    page.get_by_role("button", name="Ask").click()
    expect(page.locator("#doubts")).to_contain_text("out of order")


def a_hit_that_has_moved_is_not_taken_for_another(page):
    page.locator("#query").fill("gloves")
    expect(page.locator("#hits mark")).to_have_text(["gloves"])
    Path("docs/manual.md").write_text(Path("docs/manual.md").read_text().replace("Wear gloves", "Wear boots"))
    subprocess.run([ragstone, "index", "docs"], check=True)
    page.locator("#hits .place").click()
    expect(page.locator("#hits .text")).to_contain_text(["Wear gloves", "changed since it was indexed"])


def filter_and_page(page):
    page.locator("#query").fill("valve kestrel pump")
    expect(page.locator("#answer")).to_be_hidden()
    page.get_by_text("Filters").click()
    page.get_by_label("File types").fill(".TXT, pdf")
    page.get_by_label("Changed since").fill("2001-02-03")
    expect(page.locator("#filter-count")).to_have_text("2")
    expect(page.locator("#hits")).not_to_contain_text("manual.md")
    page.get_by_role("button", name="Show more").click()
    expect(page.locator("#hits > li")).to_have_count(13)
    assert len(set(page.locator("#hits .location").all_text_contents())) == 13
    page.get_by_label("Filter expression").fill("extt = 1")
    expect(page.get_by_role("alert")).to_contain_text("modified")
    expect(page.locator("#hits > li")).to_have_count(0)
    page.get_by_label("Filter expression").fill("")


def markup_stays_text(page):
    page.get_by_label("In folder").fill("docs/it's <i>here")
    expect(page.locator("#hits .location")).to_have_text(["docs/it's <i>here/note.txt:1"])
    expect(page.locator("#hits .text")).to_have_text(hostile)
    page.locator("#hits .place").click()
    expect(page.locator("#hits .own")).to_have_text(hostile)
    expect(page.locator("main :is(script, img, b, i)")).to_have_count(0)
    assert page.title() == "ragstone"


def looks_and_addons(page):
    page.set_viewport_size({"width": 320, "height": 640})
    assert page.evaluate("document.documentElement.scrollWidth") <= 320
    light = background(page)
    page.emulate_media(color_scheme="dark")
    assert background(page) != light
    page.locator("#theme").select_option(label="Light")
    assert background(page) == light
    page.locator("#theme").select_option(label="Sepia")
    expect(page.locator("html")).to_have_css("background-color", "rgb(243, 234, 215)")
    page.get_by_text("Word count").click()
    expect(page.frame_locator("iframe").locator("li").first).to_have_text("script 2")
    assert page.frames[1].evaluate("origin") == "null"
    page.locator("#language").select_option(label="Deutsch")
    page.reload()
    expect(page.locator("#ask")).to_have_text("Fragen")
    (german,) = page.request.get(f"{url}/addons.json").json()["locales"]
    keys = re.findall(r"^  (\w+):\s", page.request.get(f"{url}/page/strings.js").text(), re.MULTILINE)
    assert set(german["strings"]) == set(keys)


STEPS = [unlock, search_by_keyboard, ask, a_failed_answer_says_why, a_hit_that_has_moved_is_not_taken_for_another]
STEPS += [filter_and_page, markup_stays_text, looks_and_addons]

with sync_playwright() as playwright:
    page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET).new_page()
    problems = []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda message: "Failed to load resource" in message.text or problems.append(message.text))
    page.on("request", lambda request: request.url.startswith(f"{url}/") or problems.append(request.url))
    for step in STEPS:
        step(page)
    assert not problems, problems
