import re
import shutil

import pandas as pd
import pytest
from bs4 import BeautifulSoup

from tests.current_records import as_if_current
from trustbook import locations
from trustbook.errors import TrustbookError
from trustbook.evidence.findings import Finding
from trustbook.notebook import notices
from trustbook.papers import chapters, find_chapter
from trustbook.site import chapter_pages, pages
from trustbook.site.build import build_book
from trustbook.site.gallery import headline
from trustbook.site.scoreboard import scoreboard


def page(path):
    return BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")


def in_book(site):
    return [c for c in chapters() if (site / "notebooks" / f"{c.name}.html").exists()]


def test_the_scoreboard_has_a_linked_row_for_every_published_claim(site):
    board = page(site / "book" / "scoreboard.html")
    claims = [(c, claim) for c in in_book(site) for claim in c.published("book").claims]
    assert len(board.select("a.claim")) == len(claims) > 0
    for chapter, claim in claims:
        row = board.find(id=f"{chapter.slug}--{claim.id}").find_parent("tr")
        assert row.select_one(".verdict").text == claim.verdict
        assert claim.scale in row.text.replace("’", "'")
        assert ("reconstruction" in row.text) == chapter.reconstruction


def test_every_claim_has_an_anchor_in_its_chapter_under_the_scoreboards_number(site):
    board = page(site / "book" / "scoreboard.html")
    for chapter in in_book(site):
        own = page(site / "notebooks" / f"{chapter.name}.html")
        for link in board.select(f"a.claim[data-chapter='{chapter.number}']"):
            experiment = link.find_parent("tr").select_one("a.experiment")["href"]
            assert experiment == f"../notebooks/{chapter.name}.html#{link['id']}"
            [anchor] = own.find_all(id=link["id"])
            assert anchor.strong.text.startswith(f"Claim {link.text},")
            assert own.select_one(f"td a[href='#{link['id']}']").text == link.text


def test_the_csv_has_both_runs_of_every_claim(site):
    found = pd.read_csv(site / "book" / "scoreboard.csv", index_col="id")
    assert len(found) == sum(len(own.published("book").claims) for own in in_book(site))
    for column, run in [("first", "book"), ("second", "replication"), ("full", "full")]:
        claim = find_chapter("tasar").published(run).claims[3]
        row = found.loc[f"tasar--{claim.id}"]
        assert (row["chapter"], row["claim"], row[f"{column}_verdict"]) == (18, 4, claim.verdict)
        measured = row[[f"{column}_{name}" for name in ("estimate", "low", "high", "n")]]
        assert list(measured) == pytest.approx([claim.estimate, *claim.interval, claim.n])
    assert found["verdict"].equals(found["second_verdict"])


def test_a_papers_claims_are_counted_apart_from_ours(site):
    found = pd.read_csv(site / "book" / "scoreboard.csv").query("chapter == 18")
    row = page(site / "book" / "part-6.html").select("tbody tr")[1]
    for origin, cell in zip(("paper", "ours"), row.select("td")[2:], strict=True):
        verdicts = found["verdict"][found["origin"] == origin]
        assert f"{sum(verdicts == 'fails')}\xa0fail" in cell.text
        assert sum(map(int, re.findall(r"\d+", cell.text))) == len(verdicts)


def test_the_front_page_shows_every_chapter(site):
    entries = page(site / "book" / "welcome.html").select(".gallery li")
    for chapter, entry in zip(in_book(site), entries, strict=True):
        assert (site / "book" / entry.img["src"]).stat().st_size > 1000
        assert (site / "book" / entry.a["href"]).resolve().stem == chapter.name
        assert entry.p.text == chapter.module("findings").HEADLINE.text


def test_a_headline_that_the_verdicts_contradict_is_refused(monkeypatch):
    chapter, wrong = find_chapter("syre"), Finding("It never works.", {"escapes-collapse": "fails"})
    monkeypatch.setattr(chapter.module("findings"), "HEADLINE", wrong)
    with pytest.raises(TrustbookError, match="out of date: see escapes-collapse"):
        headline(chapter)


def test_a_verdict_quoted_on_a_page_is_the_scoreboards(site):
    board = page(site / "book" / "scoreboard.html")
    quoted = page(site / "book" / "part-2.html").select("article a[href*='scoreboard.html#']")
    assert quoted
    for link in quoted:
        row = board.find(id=link["href"].split("#")[1]).find_parent("tr")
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
    first_week = page(site / "book" / "syllabus.html").select_one("tbody tr").get_text(" ").split()
    assert first_week[first_week.index("min,") - 1] == str(round(result.seconds / 60))
    downloads = sum(map(int, re.findall(r"(\d+) MB", notices.cost_text(result))))
    assert int(first_week[first_week.index("MB") - 1]) == pytest.approx(downloads, abs=1)


def test_no_heading_is_left_as_markdown(site):
    for path in [*site.glob("book/*.html"), *site.glob("notebooks/*.html")]:
        assert not re.findall(r"(?m)^#{2,} .*", path.read_text(encoding="utf-8")), path.name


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


def test_a_full_result_stands_beside_the_books(monkeypatch):
    chapter = chapters()[1]
    book, full = as_if_current(chapter, "book"), chapter.published("book")
    for how in full.experiments.values():
        how.environment["hardware"]["device"], how.code = "Tesla T4", "other"
    full.claims[0].verdict = "fails"
    published = {"smoke": as_if_current(chapter, "smoke"), "book": book, "full": full}
    monkeypatch.setattr(type(chapter), "published", lambda self, profile: published.get(profile))
    text = scoreboard([chapter])
    row = next(line for line in text.splitlines() if f"syre--{book.claims[0].id}" in line)
    assert re.findall(r"verdict-(\w+)", row) == [book.claims[0].verdict, "fails"]
    assert "come from Tesla T4 (Linux x86&#95;64), with earlier code" in text
    assert "The code has changed" not in text
    assert "| `full` | Tesla T4" in pages.hardware([chapter])
