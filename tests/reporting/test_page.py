import math

import matplotlib
import pytest

from rewardsmith.reporting.page import render
from rewardsmith.reporting.summary import Level, RewardText, Table

AWKWARD = '_</pre>"><script>document.title=1</script><img src=x> $\\bad{$ {{ 7*7 }} 奖励 مكافأة ' + "w" * 300


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report at a phone's width, and checks what must hold for every report."""
    page = browser.new_page(viewport={"width": 390, "height": 800})

    def open_report(*summaries):
        path = tmp_path / "report.html"
        path.write_text(render([(summary, tmp_path) for summary in summaries]), encoding="utf-8")
        requests, messages = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: messages.append(message.text))
        page.goto(path.as_uri())
        assert page.locator("details[open]").count() == 0
        page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
        assert page.evaluate("[...document.images].every(image => image.complete && image.naturalWidth > 0)")
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
        assert not messages
        assert page.locator("script").count() == 0
        return page

    yield open_report
    page.close()


def sections(page):
    return page.locator("section").evaluate_all("sections => sections.map(section => section.classList[0])")


def test_a_design_report_has_every_section_in_order(show, make_design):
    summary = make_design()
    summary.verdict = "The stored verdict."
    summary.arms.reverse()
    page = show(summary)
    assert " ".join(sections(page)) == (
        "verdict reward scores finals table metrics components animations candidates cost usage settings"
    )
    assert page.inner_text(".verdict.better") == "The stored verdict."
    assert page.locator("img").count() == 6
    assert page.locator(".scores .legend li").all_inner_texts() == ["designed", "none", "random actions"]
    assert page.locator(".fate").all_inner_texts() == [candidate.fate for candidate in summary.candidates]
    assert "raced 2,000,000 steps" in page.locator(".candidate").first.inner_text()
    assert page.locator(".films figcaption").first.inner_text().startswith("Before")
    before, after = (image.bounding_box() for image in page.locator(".films img").all())
    assert before["y"] == after["y"]
    assert page.get_attribute("meta[http-equiv=Content-Security-Policy]", "content").startswith("default-src 'none'")


def test_empty_sections_are_left_out(show, make_arm, make_summary):
    assert sections(show(make_summary(make_arm("none", [0.0]), command="train"))) == ["verdict", "scores", "finals"]


def test_several_runs_start_with_an_overview(show, make_arm, make_summary):
    lost = make_summary(make_arm("none", [1, 1]), make_arm("designed", [0, 0]))
    diverged = make_summary(make_arm("none", [math.nan, 1]), make_arm("designed", [math.inf, 1e308]))
    page = show(lost, diverged)
    assert sections(page)[:2] == ["overview", "verdict"]
    assert page.locator(".overview tbody tr").count() == 2
    assert "does not beat" in page.inner_text("#run-1 .verdict.worse")


def test_text_stays_text(show, make_design):
    summary = make_design(candidates=1)
    arm, candidate = summary.arms[1], summary.candidates[0]
    summary.task = summary.score = summary.goal = summary.verdict = summary.cost.llm = AWKWARD
    arm.name = arm.usage = candidate.name = candidate.detail = AWKWARD
    arm.reward = candidate.reward = RewardText(form="program", text=AWKWARD, reasons=AWKWARD)
    arm.reward.reasons += "\ud83d"
    arm.curve.metrics = arm.curve.components = {AWKWARD: arm.curve.score}
    arm.final_metrics = {AWKWARD: arm.final}
    candidate.findings = [AWKWARD]
    summary.levels = [Level(name=AWKWARD, measure="score", value=0)]
    summary.tables = [Table(title=AWKWARD, columns=[AWKWARD] * 9, rows=[[AWKWARD] * 9])]
    summary.settings = {AWKWARD: AWKWARD}
    page = show(summary)
    for section in page.locator("section").all():
        assert AWKWARD in section.text_content()
    assert page.locator("img[src=x]").count() == 0


def test_an_animation_from_outside_the_run_is_not_embedded(tmp_path, make_design):
    summary = make_design(metrics=0, components=0, candidates=0)
    (tmp_path / "run").mkdir()
    summary.arms[0].animation = "../none.gif"
    page = render([(summary, tmp_path / "run")])
    assert "image/gif" not in page
    assert "Not shown" in page


def test_the_page_is_the_same_whatever_matplotlibs_settings(tmp_path, make_design):
    runs = [(make_design(metrics=0, components=0), tmp_path)]
    first = render(runs)
    with matplotlib.rc_context({"text.usetex": True, "axes.facecolor": "black"}):
        assert render(runs) == first
        assert matplotlib.rcParams["text.usetex"]
