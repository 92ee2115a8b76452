"""The `serve` command as a process of its own, and its page in headless Chromium."""

import csv
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import textwrap
from contextlib import contextmanager

import pytest
from helpers import COMMAND, SAM
from playwright.sync_api import expect, sync_playwright

import ngramdb

pytestmark = pytest.mark.posix("it stops the server with a signal")

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
MARKUP = "<img/src=x/onerror=alert(1)>"  # a token holds no spaces
NOVEL = [
    *["Captain Wentworth, however, was gone."] * 6,
    *["Anne was not there."] * 5,
    "Anne waste no time.",
    *["Mr. Elliot was very polite."] * 2,
    "Anne’s father was vain.",
    *['"I know," she said. "It is true. Thank you."'] * 3,
    "It was ten o'clock, and a captain came.",
    "在1997年",
    *(f"They were w{number}ing." for number in range(130)),
]


@contextmanager
def serving(path, *options):
    """The server and its port. Afterwards, Ctrl-C must stop it quietly, and it must have printed no traceback."""
    command = [*COMMAND, "serve", path, "--port", "0", *options]

    def allow_ctrl_c():  # a job in the background inherits that it is ignored
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=allow_ctrl_c) as server:
        try:
            yield server, int(re.search(r"http://127\.0\.0\.1:(\d+)/", server.stderr.readline())[1])
            server.send_signal(signal.SIGINT)
            assert (server.wait(30), server.stderr.read()) == (130, "")
        finally:
            server.kill()


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("Chromium is not on PATH")
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture(scope="module")
def novel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("novel")
    records = ({"year": 1814 + number % 3, "text": line} for number, line in enumerate(NOVEL))
    (folder / "novel.jsonl").write_text("\n".join(map(json.dumps, records)))
    with ngramdb.open(folder / "novel.db", create=True, keep_text=True) as database:
        database.ingest(folder / "novel.jsonl", keep="year")
    with serving(folder / "novel.db") as (_, port):
        yield port


@contextmanager
def visiting(browser, port, view="", **options):
    with browser.new_context(**options) as context:
        page, problems = context.new_page(), []
        for event in ("dialog", "pageerror"):
            page.on(event, lambda problem: problems.append(problem))
        page.on(
            "request", lambda request: request.url.startswith(f"http://127.0.0.1:{port}/") or problems.append(request)
        )
        page.goto(f"http://127.0.0.1:{port}/{view}")
        expect(page.locator("#top .row").first).to_be_visible()
        yield page
        assert not problems


@pytest.fixture
def page(browser, novel):
    with visiting(browser, novel) as page:
        yield page


def search(page, pattern):
    page.fill("#pattern", pattern)
    page.press("#pattern", "Enter")


def choose(page, panel, text):
    page.locator(panel).get_by_text(text, exact=True).click()


def suggestion(page):
    return page.locator("#suggestions[aria-busy=false] bdi").first


@pytest.mark.slow
def test_half_a_request_is_not_awaited_for_ever(store):
    with (
        serving(store(SAM).path, "--time-limit", "1") as (_, port),
        socket.create_connection(("127.0.0.1", port), 30) as slow,
    ):
        slow.sendall(b"GET / HTTP/1.1\r\n")
        assert slow.recv(1) == b""


@pytest.mark.slow
def test_text_stays_text_and_the_page_follows_the_store(browser, store):
    db = store([*SAM, *[f"eggs {MARKUP} ham"] * 4, "中国 人民 万岁"], tokenizer="whitespace")
    with serving(db.path) as (_, port), visiting(browser, port) as page:
        expect(page.locator("#figures dd").first).to_have_text("29")
        expect(page.locator("#zipf polyline")).to_have_count(3)
        expect(page.locator("#no-text")).to_contain_text("--keep-text")
        choose(page, "#top", MARKUP)
        expect(page.locator("#context strong")).to_have_text(MARKUP)
        expect(page.locator("#followers bdi")).to_have_text(["ham"])
        search(page, "中国人民")
        expect(page.locator("#matches bdi")).to_have_text(["中国 人民"])
        expect(page.locator("#hint")).to_contain_text("中国 · 人民")

        page.locator("#text").press_sequentially("eggs ")
        page.keyboard.press("Tab")
        expect(page.locator("#text")).to_have_value(f"eggs {MARKUP}")
        page.keyboard.type("zebra")
        expect(page.locator("#surprise button")).to_have_text(["eggs", MARKUP, "zebra"])
        expect(page.locator("#surprise .unknown")).to_have_text(["zebra"])
        heat = page.locator("#surprise button").evaluate_all("all => all.map(x => +x.style.getPropertyValue('--heat'))")
        assert heat[1] < heat[2]

        db.add(["a zebra"])
        expect(page.locator("#figures dd").first).to_have_text("31")
        expect(page.locator("#surprise .unknown")).to_have_count(0)
        assert page.locator("main img").count() == 0


def test_the_view_is_in_the_address(browser, novel, page):
    search(page, "Cap*")
    choose(page, "#matches", "Captain")
    for word in ("Wentworth", ",", "however"):
        choose(page, "#followers", word)
    expect(page.locator("#context")).to_contain_text("in place of “Wentworth , however”, since contexts have at most 2")
    page.go_back()
    expect(page.locator("#context strong")).to_have_text("Wentworth ,")
    page.reload()
    with visiting(browser, novel, page.url[page.url.index("#") :]) as elsewhere:
        for each in (page, elsewhere):
            expect(each.locator("#followers bdi")).to_have_text(["however"])
            expect(each.locator("#pattern")).to_have_value("Cap*")
            expect(each.locator("#matches bdi")).to_have_text(["Captain"])


def test_a_long_list_says_so_and_can_be_seen_and_saved(page):
    search(page, "*ing")
    expect(page.locator("#total")).to_contain_text("100 of 130")
    choose(page, "#total", "Show all")
    expect(page.locator("#matches .row")).to_have_count(130)
    assert len({row["ngram"] for row in saved(page, "#total")}) == 130
    page.locator("#matches").evaluate("list => list.scrollTop = 900")
    search(page, "were *")
    expect(page.locator("#matches bdi").first).to_have_text("were w0ing")
    assert page.locator("#matches").evaluate("list => list.scrollTop") == 0


@pytest.mark.parametrize(
    ("pattern", "first", "hint"),
    [
        ("anne", "Anne", "in any case"),
        ("captain wentworth", "Captain Wentworth", "in any case"),
        ("在1997*", "在 1997 年", "A star"),
        ("Anne’s *", "Anne's father", ""),
        ("Mr. Elliot *", ". Elliot was", "Mr · . · Elliot · *"),
        ("zebra *", None, "no word “zebra”"),
    ],
)
def test_a_search_gives_matches_or_a_hint_that_fits(page, pattern, first, hint):
    search(page, pattern)
    expect(page.locator("#matches")).to_contain_text(first or "Nothing matches")
    expect(page.locator("#hint[aria-busy=false]")).to_contain_text(hint)


def test_a_concordance_a_trend_and_words_only(page):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    search(page, "Mr. Elliot was *")
    expect(page.locator("#lines th")).to_have_text(["Mr. Elliot was very"] * 2)
    expect(page.locator("#lines-total")).to_contain_text("2 of 2")
    expect(page.locator("#trend circle")).to_have_count(3)
    expect(page.locator("#trend svg")).to_contain_text("1814")
    assert [sum(f"/api/{route}?" in url for url in requests) for route in ("interpret", "trend")] == [1, 1]
    page.select_option("#by", "file")
    expect(page.locator("#trend circle")).to_have_count(1)
    expect(page.locator("#top bdi").first).to_have_text(".")
    page.check("#words")
    expect(page.locator("#top bdi").first).to_have_text("They")


@pytest.mark.slow
def test_a_stalled_server_or_a_missing_store_gives_a_notice(browser, store):
    store(SAM).close()
    with serving("test.db") as (server, port), visiting(browser, port, viewport={"width": 390, "height": 700}) as page:
        search(page, "I *")
        expect(page.locator("#matches .row")).to_have_count(2)
        server.send_signal(signal.SIGSTOP)
        search(page, "Sam *")
        expect(page.locator("#matches[aria-busy=true]")).to_be_empty()
        expect(page.locator("#status")).to_contain_text("does not answer")
        expect(page.locator("#status")).to_be_in_viewport()
        server.send_signal(signal.SIGCONT)
        expect(page.locator("#matches bdi")).to_have_text(["Sam I"])
        expect(page.locator("#status")).to_be_empty()
        os.rename("test.db", "away.db")
        expect(page.locator("#status")).to_contain_text("no such store")
        os.rename("away.db", "test.db")
        expect(page.locator("#status")).to_be_empty()
        expect(page.locator("#matches bdi")).to_have_text(["Sam I"])


def press(page, script):
    """Type the script, in which a key's name stands between bars."""
    page.focus("#text")
    for place, part in enumerate(script.split("|")):
        (page.keyboard.press if place % 2 else page.keyboard.type)(part)


@pytest.mark.parametrize("is_slow", [False, True])
def test_spaces_round_what_is_taken(page, is_slow):
    if is_slow:  # so that every key comes before the answer to the one before
        late = "(...all) => new Promise(go => setTimeout(go, 60)).then(() => quick(...all))"
        page.evaluate(f"() => {{ const quick = fetch; fetch = {late}; }}")
    for script, text in [
        ("Captain Went|Tab|", "Captain Wentworth"),
        ("Captain Went|Tab||Tab||Tab|", "Captain Wentworth, however"),
        ("Captain Went|Tab|,", "Captain Wentworth,"),
        ("Went|Tab|was", "Wentworth was"),
        ("Went|Tab| was", "Wentworth was"),
        ("Went|Tab|'s", "Wentworth's"),
        ("Went|Tab|-hum", "Wentworth-hum"),
        ("Went|Tab||Backspace|y", "Wentworty"),
        ('Went|Tab|"no"', 'Wentworth "no"'),
        ('"Went|Tab|"', '"Wentworth"'),
        ("(so)|Home|Went|Tab|", "Wentworth (so)"),
        ("worth|Home|Went|Tab|!", "Wentworth!"),
        ("ten o'|Tab|", "ten o'clock"),
        ("Anne was|Tab|", "Anne was not"),
        ('"It is true. I know, |Tab|', '"It is true. I know,"'),
        ("在19|Tab|年", "在1997年"),
        (" there|Home|Anne |Alt+2|", "Anne waste there"),
    ]:
        page.fill("#text", "")
        press(page, script)
        expect(page.locator("#text")).to_have_value(text)


def test_suggestions_follow_the_cursor(page):
    press(page, '"It is true. Thank you. ')
    choose(page, "#suggestions[aria-busy=false]", '"')
    expect(page.locator("#text")).to_have_value('"It is true. Thank you."')
    page.fill("#text", "Anne ")
    choose(page, "#suggestions[aria-busy=false]", "was")
    expect(suggestion(page)).to_have_text("not")
    page.locator("#text").evaluate("box => box.setSelectionRange(5, 5)")
    choose(page, "#suggestions[aria-busy=false]", "waste")
    expect(page.locator("#text")).to_have_value("Anne waste was")


def saved(page, panel):
    with page.expect_download() as download:
        page.locator(f"{panel} a").click()
    with open(download.value.path(), encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_followers_lines_and_a_trend_can_all_be_seen_and_saved(page):
    search(page, "Anne")
    expect(page.locator("#lines-phrase strong")).to_have_text("Anne")
    choose(page, "#top", "were")
    expect(page.locator(".phrase strong")).to_have_text(["were", "were"])
    for rows, footer, first in (("#followers .row", "#followers-total", 50), ("#lines tr", "#lines-total", 100)):
        expect(page.locator(footer)).to_contain_text(f"{first} of 130")
        choose(page, footer, "Show all")
        expect(page.locator(rows)).to_have_count(130)
        assert len(saved(page, footer)) == 130
    expect(page.locator("#trend [tabindex='0'] td:first-child")).to_have_text(["1814", "1815", "1816"])
    assert sum(int(row["count"]) for row in saved(page, "#trend")) == 130


def test_the_filters_hold_in_every_panel(page):
    search(page, "captain *")
    expect(page.locator("#matches bdi")).to_have_text(["captain came"])
    page.check("#case")
    expect(page.locator("#matches bdi")).to_have_text(["Captain Wentworth", "captain came"])
    expect(page.locator("#lines-total")).to_contain_text("7 of 7")
    page.select_option("#operator", ">=")
    page.fill("#value", "1816")
    page.press("#value", "Enter")
    expect(page.locator("#matches .row")).to_have_text(["Captain Wentworth2"])
    expect(page.locator("#lines td.note")).to_have_text(["1816"] * 2)
    expect(page.locator("#trend tbody tr")).to_have_count(1)
    page.locator("#conditions button").click()
    page.check("#words")
    search(page, "however *")
    expect(page.locator("#matches")).to_have_text("Nothing matches.")
    expect(page.locator("#lines")).to_contain_text("does not have")
    expect(page.locator("#trend tbody td:nth-child(2)")).to_have_text(["0"] * 3)


def test_a_failed_search_can_be_tried_again_and_a_slow_one_abandoned(page):
    page.route("**/api/search?pattern=Anne*", lambda route: route.abort(), times=1)
    search(page, "Anne")
    expect(page.locator("#matches .error")).to_be_visible()
    search(page, "Anne")
    expect(page.locator("#matches bdi")).to_have_text(["Anne"])
    with page.expect_request("**/api/search?pattern=Elliot*"):
        page.route("**/api/search?pattern=Elliot*", lambda route: None)  # it is never answered
        search(page, "Elliot")
    search(page, "Captain")
    expect(page.locator("#matches bdi")).to_have_text(["Captain"])


def test_tab_completes_the_word_at_the_cursor_and_can_be_undone(page):
    box = page.locator("#text")
    box.press_sequentially("Captain Wentw was not")
    for _ in " was not":
        page.keyboard.press("ArrowLeft")
    page.keyboard.press("Tab")
    expect(box).to_have_value("Captain Wentworth was not")
    page.keyboard.press("Control+z")
    expect(box).to_have_value("Captain Wentw was not")
    page.keyboard.press("Control+Shift+z")
    expect(box).to_have_value("Captain Wentworth was not")


@pytest.mark.slow
def test_pages_of_wrapped_prose_are_coloured_and_kept(page):
    paragraph = textwrap.fill("Mr. Elliot was very polite to her. Anne was not there, however. " * 50, 70)
    page.fill("#text", text := "\n\n".join([paragraph] * 3))
    for _ in range(2):
        expect(page.locator("#surprise p")).to_have_count(300)
        expect(page.locator("#text")).to_have_value(text)
        page.reload()
    page.locator("#surprise").get_by_text("her", exact=True).first.click()
    expect(page.locator("#context")).to_contain_text("since it is the longest that was seen")


def test_by_keyboard_alone(page):
    keys = page.keyboard
    keys.press("Tab")
    keys.type("Anne ")
    expect(suggestion(page)).to_have_text("was")
    for key in ("ArrowDown", "ArrowRight", "Enter"):
        keys.press(key)
    expect(page.locator("#text:focus")).to_have_value("Anne waste")
    expect(page.locator("#surprise[aria-busy=false] button")).to_have_count(2)
    for key in ("Escape", "Tab", "ArrowRight"):
        keys.press(key)
    expect(page.locator("#figure")).to_have_text(re.compile(r"waste: [\d.]+ bits"))
    for key in (*["Tab"] * 6, "ArrowRight", "Enter"):  # past the filter and the switch, to the orders
        keys.press(key)
    expect(page.locator("#orders [aria-pressed=true]:focus-visible")).to_have_text("2-grams")
    expect(page.locator("#top bdi").first).to_have_text("They were")
    for key in ("Tab", "ArrowDown", "Enter", "Tab", "Tab"):
        keys.press(key)
    expect(page.locator("#pattern")).to_be_focused()
    expect(page.locator("#followers bdi")).to_have_text([","])  # after ", however"
    for key in ("Tab", "Tab", "Enter"):
        keys.press(key)
    expect(page.locator("#followers .row:focus-visible bdi")).to_have_text("was")


def test_on_a_phone(browser, novel):
    with visiting(browser, novel, viewport={"width": 360, "height": 640}, has_touch=True, is_mobile=True) as page:
        page.locator("#top").get_by_text("was", exact=True).tap()
        expect(page.locator("#followers .row").first).to_be_in_viewport()
        search(page, "Anne *")
        expect(page.locator("#matches .row").first).to_be_in_viewport()
        expect(page.locator("#lines tr").first).to_be_visible()
        page.fill("#text", "Anne was")
        page.locator("#surprise").get_by_text("was").tap()
        expect(page.locator("#figure")).to_be_in_viewport()
        expect(page.locator("#followers").get_by_text("not")).to_be_in_viewport()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
    with visiting(browser, novel, "#pattern=Anne+*", viewport={"width": 360, "height": 640}, is_mobile=True) as page:
        expect(page.locator("#matches .row").first).to_be_in_viewport()
