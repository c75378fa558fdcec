"""The built book in Chromium, which can reach nothing but the book's own server."""

import re
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from trustbook.papers import chapters

CHROMIUM = (
    shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
)
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed")
PHONE, DESKTOP = {"width": 390, "height": 800}, {"width": 1280, "height": 800}
SHOWN_CLAIMS = "a[data-verdict]:visible"
DRAWN = """figure => [
  ...[...figure.querySelectorAll(".trace")].map(own => own.innerHTML),
  ...Object.keys(figure._fullLayout.scene?._scene.traces ?? {}),  // in WebGL
].join()"""
SLIDE = """async figure => {
  const {active, steps} = figure.layout.sliders[0];
  const {method, args} = steps[active ? 0 : steps.length - 1];
  await Plotly[method](figure, ...args);
}"""
# What the reader could neither see nor scroll to within its own box.
OFF_THE_EDGE = """() => {
  for (const own of document.querySelectorAll("article details")) own.open = true;
  const scrolls = own => own && (
    ["auto", "scroll"].includes(getComputedStyle(own).overflowX) && own.closest("article")
    || scrolls(own.parentElement));
  return [...document.querySelectorAll("article :is(p, pre, table, img, mjx-math, code)")]
    .filter(own => own.getBoundingClientRect().right > innerWidth)
    .filter(own => !scrolls(own.parentElement)).map(own => own.outerHTML.slice(0, 200));
}"""
expect.set_options(timeout=30_000)


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def address(site):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=site)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="module")
def browser():
    flags = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    flags += ["--enable-unsafe-swiftshader"]  # WebGL in software, for our own pages only
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=flags)


@pytest.fixture
def visit(browser, address):
    """Opens a page. An error in any of its scripts fails the test."""
    pages, errors = [], []

    def open_page(path, viewport=DESKTOP, **options):
        pages.append(page := browser.new_page(base_url=address, viewport=viewport, **options))
        page.set_default_timeout(90_000)
        page.on("pageerror", lambda error: errors.append(error.message))
        page.goto(path)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert errors == []


@pytest.mark.parametrize("chapter", chapters(), ids=lambda own: own.name)
def test_a_chapters_maths_and_figures_work_and_fit_a_phone(visit, site, chapter):
    page = visit((site / "notebooks" / f"{chapter.name}.html").as_uri(), PHONE)
    page.evaluate("MathJax.startup.promise")
    article = page.locator("article")
    assert article.locator("mjx-container").count() == article.locator(".math").count() > 10
    assert not article.locator("mjx-merror").count()
    images = article.locator("img").evaluate_all(
        "all => all.map(own => [own.parentElement.href == own.src, own.naturalWidth, own.alt])"
    )
    stored = chapter.notebook.read_text(encoding="utf-8")
    assert len(images) == len(re.findall('"image/(?:png|gif|jpeg)": "', stored))
    assert all(opens and width and " " in alt for opens, width, alt in images)
    sliders = article.locator(".slider-figure").all()
    assert len(sliders) == article.locator(".slider-still img").count() > 0
    for slider in sliders:
        expect(slider.locator(".slider-group")).to_be_attached()
        before = slider.evaluate(DRAWN)
        slider.evaluate(SLIDE)
        page.wait_for_function(
            f"([figure, before]) => ({DRAWN})(figure) != before",
            arg=[slider.element_handle(), before],
        )
    assert page.evaluate(OFF_THE_EDGE) == []


def test_the_scoreboards_filters_are_kept_in_its_address(visit, site):
    claims = pd.read_csv(site / "book" / "scoreboard.csv")
    page = visit("book/scoreboard.html")
    page.get_by_label("Verdict").select_option("fails")
    page.get_by_label("Whose claim").select_option("paper")
    wanted = claims.query("verdict == 'fails' and origin == 'paper'")
    shown = visit(page.url).locator(SHOWN_CLAIMS).evaluate_all("all => all.map(own => own.id)")
    assert shown == list(wanted["id"]) != []

    page = visit("book/scoreboard.html?chapter=18&verdict=unknown&text=SMART+<b>")
    expect(page.locator("#claim-filters output")).to_contain_text("Showing 0 of")
    page.get_by_label("Words").fill("trades resists")
    expect(page.locator(SHOWN_CLAIMS)).to_have_id("tasar--trades-resists")
    expect(page.locator("article h2:visible")).to_have_count(1)


def test_the_scoreboard_is_whole_without_scripts(visit, site):
    page = visit("book/scoreboard.html?chapter=2", java_script_enabled=False)
    claims = pd.read_csv(site / "book" / "scoreboard.csv")
    assert page.locator("a.claim:visible").count() == len(claims)
    assert page.locator("#claim-filters").is_hidden()


@pytest.mark.parametrize("claim", ["alphaedit--cache-helps", "alphaedit--projection-protects"])
def test_a_claim_leads_to_its_experiment(visit, claim):
    page = visit("book/scoreboard.html?chapter=8")
    page.locator(f"tr:has(#{claim}) a.experiment").click()
    page.wait_for_url("**/08-alphaedit.html#*")
    page.evaluate("MathJax.startup.promise")
    expect(page.locator(f"#{claim}")).to_be_in_viewport()


@pytest.mark.parametrize(
    ("query", "chapter", "words"),
    [("Clopper-Pearson", "13-", "Clopper.Pearson"), ("null space", "08-", "null.space")],
)
def test_a_search_lands_on_the_passage_and_marks_it(visit, query, chapter, words):
    page = visit(f"search.html?q={query}")
    result = page.locator(f"ul.search li:has(a[href*='/{chapter}']:not([href*='#']))").first
    expect(result.locator("p")).to_contain_text(re.compile(words, re.I))
    result.locator("a").click()
    page.wait_for_function(
        """words => [...document.querySelectorAll("article .highlighted")].some(own => {
          const {top, height} = own.getBoundingClientRect();
          const passage = own.parentElement.textContent;
          return height && top > 0 && top < innerHeight && RegExp(words, "i").test(passage);
        })""",
        arg=words,
    )


def test_on_a_phone_each_cell_of_a_verdict_names_its_column(visit):
    page = visit("notebooks/08-alphaedit.html", PHONE)
    page.get_by_text("Every claim, with its control").click()
    labels = page.locator("details tbody tr:has(.verdict)").first.locator(".column:visible")
    expect(labels).to_have_text(
        ["Claim", re.compile("The paper.s result"), "Our result", "Verdict"]
    )
    page.set_viewport_size(DESKTOP)
    expect(labels).to_have_count(0)


def test_on_a_phone_choosing_a_section_closes_the_contents(visit):
    page = visit("book/primer-3d.html", PHONE)
    page.locator("button.secondary-toggle:visible").click()
    page.locator("dialog[open]").get_by_text("The camera").click()
    expect(page.locator("dialog[open]")).to_have_count(0)
    expect(page.locator("#the-camera h2")).to_be_in_viewport()


def test_no_table_of_the_syllabus_scrolls_sideways(visit):
    for size in (DESKTOP, PHONE):
        boxes = visit("book/syllabus.html", size).locator("article :has(> table)")
        hidden = boxes.evaluate_all("all => all.map(own => own.scrollWidth - own.clientWidth)")
        assert set(hidden) == {0}


def test_an_animation_can_be_stopped(visit):
    name = next(own.name for own in chapters() if b"image/gif" in own.notebook.read_bytes())
    page = visit(f"notebooks/{name}.html")
    moving = page.locator("img[src$='.gif']").first
    page.get_by_role("button", name="Stop the animation").first.click()
    expect(moving).to_be_hidden()
    expect(page.locator(".animation-still").first).to_be_visible()
    page.get_by_role("button", name="Play the animation").first.click()
    expect(moving).to_be_visible()


@pytest.mark.parametrize(("theme", "size"), [("light", PHONE), ("dark", DESKTOP)])
@pytest.mark.parametrize(
    "path", ["book/welcome.html", "book/scoreboard.html?chapter=2", "notebooks/02-syre.html"]
)
def test_a_page_has_no_fault_of_accessibility_but_a_planted_one(visit, path, theme, size):
    page = visit(path, size, color_scheme=theme)
    page.evaluate("window.MathJax?.startup?.promise")
    page.locator("article details").evaluate_all("all => all.forEach(own => own.open = true)")
    page.locator("article").evaluate("own => own.insertAdjacentHTML('beforeend', '<input>')")
    page.evaluate("document.getAnimations().forEach(own => own.finish())")  # cells fade in
    options = {"runOnly": ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"]}
    found = Axe().run(page, options=options | {"resultTypes": ["violations"]}).response
    faults = [(own["id"], node["html"]) for own in found["violations"] for node in own["nodes"]]
    assert faults == [("label", "<input>")]
