import os
import re
import shutil
import subprocess

import pytest
from bs4 import BeautifulSoup

from tests.current_records import as_if_current
from trustbook import locations
from trustbook.errors import TrustbookError
from trustbook.notebook import notices
from trustbook.papers import chapters
from trustbook.site import chapter_pages, pages
from trustbook.site.build import build_book

CHROMIUM = (
    shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
)
# Runs in a copy of a page, and writes down what the browser made of it.
REPORT = """<script>addEventListener("load", async () => {
  for (const image of document.images) image.dataset.loadedWidth = image.naturalWidth;
  for (const figure of document.querySelectorAll(".slider-figure")) {
    const lines = () => [...figure.querySelectorAll(".trace")].map(own => own.innerHTML);
    const clouds = () => Object.keys(figure._fullLayout.scene?._scene.traces ?? {});  // in WebGL
    const drawn = () => [...lines(), ...clouds()].join();
    const pause = () => new Promise(done => setTimeout(done, 1000));
    await pause();
    const before = drawn(), {active, steps} = figure.layout.sliders[0];
    const {method, args} = steps[active ? 0 : steps.length - 1];
    Plotly[method](figure, ...args);
    await pause();
    Object.assign(figure.dataset, {before, after: drawn()});
  }
})</script>"""


@pytest.fixture(scope="module")
def site(trustbook, tmp_path_factory):
    done = trustbook("build", "--out", folder := tmp_path_factory.mktemp("my site"))
    assert done.returncode == 0, done.stderr
    assert (folder / "index.html").as_uri() in done.stdout
    return folder


def page(path):
    return BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")


def in_book(site):
    return [c for c in chapters() if (site / "notebooks" / f"{c.name}.html").exists()]


def test_the_scoreboard_has_a_linked_row_for_every_published_claim(site):
    scoreboard = page(site / "book" / "scoreboard.html")
    claims = [(c, claim) for c in in_book(site) for claim in c.published("book").claims]
    assert len(scoreboard.select("a.claim")) == len(claims) > 0
    for chapter, claim in claims:
        row = scoreboard.find(id=f"{chapter.slug}--{claim.id}").find_parent("tr")
        assert row.select_one(".verdict").text == claim.verdict
        assert claim.scale in row.text.replace("’", "'")
        assert ("reconstruction" in row.text) == chapter.reconstruction


def test_a_verdict_quoted_on_a_page_is_the_scoreboards(site):
    scoreboard = page(site / "book" / "scoreboard.html")
    quoted = page(site / "book" / "part-2.html").select("article a[href*='scoreboard.html#']")
    assert quoted
    for link in quoted:
        row = scoreboard.find(id=link["href"].split("#")[1]).find_parent("tr")
        larger = "the counts follow it" in row.find_parent("section").text
        assert link.text == row.select(".verdict")[-1 if larger else 0].text
    with pytest.raises(TrustbookError, match="no such claim"):
        pages.verdict(in_book(site), "syre--nothing")


def test_the_closing_chapter_files_each_claim_under_its_verdict(site):
    closing = page(site / "book" / "closing.html")

    def verdicts(section, inside):
        places = closing.find(id=section).select(f"{inside}:has(.verdict)")
        return {tuple(badge.text for badge in place.select(".verdict")) for place in places}

    assert verdicts("what-carried-over", "tr") == {("holds",)}
    assert verdicts("what-did-not", "tr") == {("fails",)}
    assert verdicts("the-controls-that-changed-the-story", "tr") == {("holds", "fails")}
    assert verdicts("the-controls-that-changed-the-story", ":scope > p") == {("holds",) * 3}


def test_the_syllabus_gives_the_published_cost(site):
    result = chapters()[0].published("book")
    first_week = page(site / "book" / "syllabus.html").select_one("tbody tr").text.split()
    assert first_week[first_week.index("min,") - 1] == str(round(result.seconds / 60))
    downloads = sum(map(int, re.findall(r"(\d+) MB", notices.cost_text(result))))
    assert int(first_week[first_week.index("MB") - 1]) == pytest.approx(downloads, abs=1)


def test_titles_name_the_paper(site):
    for chapter in in_book(site):
        title = page(site / "notebooks" / f"{chapter.name}.html").title.text
        name = chapter.paper.partition(":")[0].split()[:2]
        assert " ".join(name).lower() in title.lower()


def test_the_pages_that_a_chapter_names_are_linked_and_only_a_slider_loads_plotly(site):
    syre = page(site / "notebooks" / "02-syre.html")
    links = {own.text: own["href"] for own in syre.select("article p a")}
    assert links["Chapter 4"] == "04-trust-region.html"
    assert links["primer on statistics"] == "../book/primer-statistics.html"
    assert all((site / f"{own}.html").is_file() for own in chapter_pages.PAGES.values())
    assert syre.select("script[src*=plotly]")
    assert not page(site / "book" / "welcome.html").select("script[src*=plotly]")


def test_no_page_loads_anything_from_the_network(site):
    for path in site.rglob("*.html"):
        loaded = page(path).select("script[src], img[src], link[rel=stylesheet]")
        assert not [
            tag for tag in loaded if re.match("(https?:)?//", tag.get("src") or tag["href"])
        ]


def test_no_graded_solution_is_on_the_site_or_in_its_search_index(site, secrets_in):
    texts = [path for path in site.rglob("*") if path.suffix in (".html", ".md", ".ipynb")]
    assert not secrets_in("".join(path.read_text(encoding="utf-8") for path in texts))
    index = (site / "searchindex.js").read_text(encoding="utf-8")
    assert "book/teaching" in index and not re.search("coursework/a|_true_|_with_bug", index)


@pytest.mark.slow
def test_a_warning_fails_the_build(tmp_path, monkeypatch):
    for folder in ("book/_static", "notebooks"):
        (tmp_path / folder).mkdir(parents=True)
    shutil.copy(locations.checkout() / "_config.yml", tmp_path)
    (tmp_path / "_toc.yml").write_text("format: jb-book\nroot: book/page")
    (tmp_path / "book/page.md").write_text("# Page\n\nA [broken link](nowhere.md).")
    monkeypatch.setattr(locations, "checkout", lambda: tmp_path)
    with pytest.raises(TrustbookError, match="nowhere"):
        build_book(tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed")
def test_maths_figures_and_search_work_in_a_browser_with_no_network(site, tmp_path):
    def render(url):
        flags = ["headless", "disable-gpu", "no-first-run", "disable-background-networking"]
        flags += ["disable-component-update", "disable-sync", "host-resolver-rules=MAP * ~NOTFOUND"]
        flags += [f"user-data-dir={tmp_path}", "virtual-time-budget=10000", "dump-dom"]
        flags += ["enable-unsafe-swiftshader"]  # WebGL in software, for our own pages only
        flags += ["no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
        command = [CHROMIUM, *(f"--{flag}" for flag in flags), url]
        dom = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout
        return BeautifulSoup(dom, "html.parser")

    for chapter in in_book(site):
        original = site / "notebooks" / f"{chapter.name}.html"
        probed = original.with_name("probed.html")
        probed.write_bytes(original.read_bytes() + REPORT.encode())
        article = render(probed.as_uri()).select_one("article")
        assert len(article.select("mjx-container")) == len(article.select(".math")) > 10
        assert not article.select("mjx-merror")
        images = article.select("img")
        stored = chapter.notebook.read_text(encoding="utf-8")
        assert len(images) == len(re.findall('"image/(?:png|gif|jpeg)": "', stored))
        assert all(image.parent["href"] == image["src"] for image in images)
        sliders = article.select(".slider-figure")
        assert len(sliders) == len(article.select(".slider-still img")) == chapter.has_findings
        assert all(own["data-before"] != own["data-after"] for own in sliders)
        assert all(int(image["data-loaded-width"]) > 0 and " " in image["alt"] for image in images)
    found = render((site / "search.html").as_uri() + "?q=anchor").select("ul.search a")
    assert any("02-syre" in link["href"] for link in found)


def test_a_full_result_stands_beside_the_books(monkeypatch):
    chapter = chapters()[1]
    book, full = as_if_current(chapter, "book"), chapter.published("book")
    for how in full.experiments.values():
        how.environment["hardware"]["device"], how.code = "Tesla T4", "other"
    full.claims[0].verdict = "fails"
    published = {"smoke": as_if_current(chapter, "smoke"), "book": book, "full": full}
    monkeypatch.setattr(type(chapter), "published", lambda self, profile: published.get(profile))
    text = pages.scoreboard([chapter])
    row = next(line for line in text.splitlines() if f"syre--{book.claims[0].id}" in line)
    assert re.findall(r"verdict-(\w+)", row) == [book.claims[0].verdict, "fails"]
    assert "come from Tesla T4 (Linux x86&#95;64), with earlier code" in text
    assert "The code has changed" not in text
    assert "| `full` | Tesla T4" in pages.hardware([chapter])
