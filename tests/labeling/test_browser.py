import re
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack, closing
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

from rewardsmith.core.errors import RewardsmithError
from rewardsmith.labeling import server
from rewardsmith.labeling.desk import Desk
from rewardsmith.labeling.page import Page

MARKUP = '<script>document.title="ran"</script><img src=x> **bold** {{ 7*7 }} ${7*7} $x^2$ $& @children 奖励'
PATIENCE = 60_000
expect.set_options(timeout=PATIENCE)


@pytest.fixture
def context(browser):
    with browser.new_context() as context:
        context.set_default_timeout(PATIENCE)
        yield context


@pytest.fixture
def start(data):
    """Runs the command, and gives its process and the page's address."""
    with ExitStack() as stack:

        def run(*options):
            command = [sys.executable, "-m", "rewardsmith", "label", data, "--task", "filmed_envs:Slider", *options]
            process = stack.enter_context(
                subprocess.Popen(
                    command, cwd=Path(__file__).parents[1], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
                )
            )
            stack.callback(process.kill)
            said = ""
            for line in process.stdout:
                if address := re.search(r"http://127\.0\.0\.1:\d+/\w+/", said := said + line):
                    return process, address[0]
            pytest.fail(said)

        yield run


def shown(tab, other_than=None):
    """The id of the pair in `tab`, once it may be labelled."""
    ready = "(id) => { const shown = window.seenTicket?.().split('-')[1]; return shown != id && shown; }"
    return int(tab.wait_for_function(ready, arg=other_than or 0, polling=100).json_value())


def open_tab(context, address):
    tab = context.new_page()
    tab.goto(address)
    return tab


def choices(pool):
    return {pair.id: pair.choice for pair in pool.store.labelled()}


def test_no_label_is_lost_to_a_reload_a_kill_or_another_tab(context, start, pool):
    (pool.folder / "instructions.txt").write_text(MARKUP, encoding="utf-8-sig")
    requests = []
    context.on("request", lambda request: requests.append(request.url))
    process, address = start("--pairs", "6")
    tab = open_tab(context, address)
    first = shown(tab)
    expect(tab.locator("#text textarea")).to_have_value(MARKUP)
    assert tab.title() == "rewardsmith label"

    tab.click("#left")
    second = shown(tab, first)
    assert choices(pool) == {first: "left"}
    clocks = "[...document.querySelectorAll('#stage img')].map(image => image.getAnimations()[0].currentTime)"
    assert len(set(tab.evaluate(clocks))) == 1

    # One press comes before the server has answered, and one in the instant that the next pair appears.
    tab.evaluate("""() => {
        const press = (key) => document.dispatchEvent(new KeyboardEvent("keydown", { key }));
        const ticket = () => document.querySelector("#stage .pair")?.dataset.ticket, before = ticket();
        new MutationObserver((_, observer) => {
            if (ticket() && ticket() != before) { observer.disconnect(); press("ArrowUp"); }
        }).observe(document.querySelector("#stage"), { subtree: true, childList: true, attributes: true });
        press("ArrowRight"); press("ArrowRight");
    }""")
    third = shown(tab, second)
    assert choices(pool) == {first: "left", second: "right"}

    other = open_tab(context, address)
    fourth = shown(other)
    assert fourth != third
    other.keyboard.press("ArrowDown")
    shown(other, fourth)
    tab.keyboard.press("u")
    assert shown(tab, third) == second
    assert choices(pool) == {first: "left", fourth: "unsure"}
    tab.keyboard.press("ArrowUp")
    shown(tab, second)

    tab.reload()
    last = shown(tab)
    expect(tab.locator("#count")).to_have_text("3 of 6")
    tab.click("#right")
    shown(tab, last)
    process.kill()
    process.wait()
    given = {first: "left", second: "tie", fourth: "unsure", last: "right"}
    assert choices(pool) == given

    process, renewed = start("--pairs", "6", "--port", str(httpx.URL(address).port))
    assert other.reload().status == 403
    expect(other.locator("body")).to_contain_text("new at each start")
    other.goto(renewed)
    fifth = shown(other)
    other.click("#left")
    sixth = shown(other, fifth)
    other.click("#tie")
    expect(other.locator("#stage")).to_contain_text("All done")
    assert choices(pool) == given | {fifth: "left", sixth: "tie"}
    assert all(url.startswith((address.rsplit("/", 2)[0] + "/", "data:", "blob:")) for url in requests)
    process.send_signal(signal.SIGINT)
    assert "labels: 5" in process.stdout.read()
    assert process.wait() == 0
    assert pool.store.facts() == {"teacher": "person"}


@pytest.fixture
def served(pool):
    with server.listen(None) as listener, closing(Desk(pool, 51)) as desk:
        page = Page(desk, lambda: "")
        with server.serving(page.app(), listener) as (address, _):
            yield page, address


def test_the_page_says_when_the_proxy_is_being_fitted_and_then_how_good_it_is(context, served, pool, monkeypatch):
    page, address = served
    pool.store.answer({pair.id: "left" for pair in pool.refill(51)[1:]}, "person")
    tab = open_tab(context, address)
    first, seen, refill = shown(tab), threading.Event(), pool.refill
    monkeypatch.setattr(pool, "refill", lambda wanted: seen.wait(PATIENCE / 1000) and refill(wanted))
    tab.click("#right")
    expect(tab.locator("#stage")).to_contain_text("Fitting the proxy")
    expect(tab.locator("#left")).to_be_disabled()
    assert len(choices(pool)) == 50
    seen.set()
    assert shown(tab, first) == 51
    page.desk._measured.result()
    tab.click("#left")
    expect(tab.locator("#accuracy")).to_contain_text("held-out")
    tab.click("#finish")
    expect(tab.locator("#stage")).to_contain_text("You can close this tab")
    while not page.finished.is_set():
        tab.wait_for_timeout(50)


def test_markup_in_a_tasks_name_and_in_its_error_stays_text(context, served, pool, monkeypatch):
    page, address = served

    def fail(place):
        raise RewardsmithError(MARKUP)

    monkeypatch.setattr(type(pool.clips.task), "name", MARKUP)
    monkeypatch.setattr(page.desk.films, "is_ready", lambda place: False)
    monkeypatch.setattr(page.desk.films, "film", fail)
    tab = open_tab(context, address.removesuffix("/"))
    expect(tab.locator("#stage .message")).to_have_text(MARKUP)
    expect(tab.locator("#header small")).to_have_text(MARKUP)
    assert tab.title() == "rewardsmith label"


def test_the_server_answers_only_its_own_page_and_serves_no_file(served, pool):
    _, address = served
    assert address.startswith("http://127.0.0.1:")
    with httpx.Client(base_url=address, trust_env=False, timeout=60) as client:
        assert "frame-ancestors 'none'" in client.get("/").headers["content-security-policy"]
        assert not client.get("/config").json()["analytics_enabled"]
        for origin in ("https://site.example", "http://127.0.0.1:1", "null"):
            assert client.post("/gradio_api/queue/join", json={}, headers={"Origin": origin}).status_code == 403
        assert client.get("/", headers={"Host": "site.example"}).status_code == 403
        assert client.get(f"/gradio_api/file={pool.folder / 'run.json'}").status_code == 403
        assert client.post("/gradio_api/upload").status_code == 403
        secret = client.base_url.path.strip("/")
        for start in ("", f"/{secret[:-1]}", f"/{secret}0", "/é"):
            for method, path in (("GET", "/"), ("GET", "/config"), ("POST", "/gradio_api/queue/join")):
                refusal = client.request(method, client.base_url.copy_with(path=start + path))
                assert refusal.status_code == 403
                assert secret not in refusal.text + str(refusal.headers)
