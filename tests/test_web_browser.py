"""The `serve` command as a process of its own, and its page in headless Chromium."""

import re
import shutil
import signal
import socket
import subprocess
from contextlib import contextmanager

import pytest
from helpers import COMMAND, SAM
from playwright.sync_api import expect, sync_playwright

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
MARKUP = "<img/src=x/onerror=alert(1)>"  # a token holds no spaces


@contextmanager
def serving(path, *options):
    """The port. Afterwards, Ctrl-C must stop the server quietly."""
    command = [*COMMAND, "serve", path, "--port", "0", *options]

    def allow_ctrl_c():  # a job in the background inherits that it is ignored
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=allow_ctrl_c) as server:
        try:
            yield int(re.search(r"http://127\.0\.0\.1:(\d+)/", server.stderr.readline())[1])
            server.send_signal(signal.SIGINT)
            assert (server.wait(30), server.stderr.read()) == (130, "")
        finally:
            server.kill()


def test_half_a_request_is_not_awaited_for_ever(store):
    with (
        serving(store(SAM).path, "--time-limit", "1") as port,
        socket.create_connection(("127.0.0.1", port), 30) as slow,
    ):
        slow.sendall(b"GET / HTTP/1.1\r\n")
        assert slow.recv(1) == b""


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on PATH")
def test_the_page(store):
    db = store([*SAM, *[f"eggs {MARKUP} ham"] * 4], tokenizer="whitespace")
    expect.set_options(timeout=20_000)
    with serving(db.path) as port, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"]).new_page()
        problems, addresses = [], []
        for event in ("dialog", "pageerror", "console"):
            page.on(event, lambda problem: problems.append(problem))
        page.on("request", lambda request: addresses.append(request.url))
        page.goto(f"http://127.0.0.1:{port}/")

        expect(page.locator("#figures dd").first).to_have_text("26")
        expect(page.locator("#zipf polyline")).to_have_count(3)
        page.locator("#top").get_by_text(MARKUP).click()
        expect(page.locator("#context strong")).to_have_text(MARKUP)
        expect(page.locator("#followers bdi")).to_have_text(["ham"])

        page.fill("#pattern", "* I")
        page.press("#pattern", "Enter")
        page.locator("#matches").get_by_text("Sam I").click()
        page.locator("#followers").get_by_text("am", exact=True).click()
        expect(page.locator("#followers bdi")).to_have_text(["</s>", "Sam"])

        page.locator("#text").press_sequentially("eggs ")
        expect(page.locator("#suggestions[aria-busy=false] bdi").first).to_have_text(MARKUP)
        page.keyboard.press("Tab")
        expect(page.locator("#text")).to_have_value(f"eggs {MARKUP} ")
        page.keyboard.type("zebra")
        expect(page.locator("#surprise button")).to_have_text(["eggs", MARKUP, "zebra"])
        expect(page.locator("#surprise .unknown")).to_have_text(["zebra"])
        heat = page.locator("#surprise button").evaluate_all("all => all.map(x => +x.style.getPropertyValue('--heat'))")
        assert heat[1] < heat[2]

        db.add(["a zebra"])
        expect(page.locator("#figures dd").first).to_have_text("28")
        expect(page.locator("#surprise .unknown")).to_have_count(0)

        assert page.locator("main img").count() == 0 and not problems
        assert all(address.startswith(f"http://127.0.0.1:{port}/") for address in addresses)
