"""What must be true of a chapter that has findings. docs/writing-a-chapter.md gives the shape."""

import ast
import re

import nbformat
import pytest

from trustbook.measuring.arms import arms_of
from trustbook.notebook.published_runs import published_runs
from trustbook.notebook.verdicts import OUT_OF_DATE
from trustbook.papers import chapters
from trustbook.plotting.bundles import PLOTLY_MIME, STILL_MIME

PARTS = ["The idea", "Build it", "Play with it", "The experiments", "What we found", "Exercises"]
PLACE = r"[Aa]bstract|repository|(Section|Figure|Table|Theorem|Proposition|Corollary|Equation)s? \w"


@pytest.fixture(
    params=[c for c in chapters() if c.in_book and c.has_findings], ids=lambda c: c.name
)
def chapter(request):
    return request.param


@pytest.fixture
def cells(chapter):
    return nbformat.read(chapter.notebook, as_version=4).cells


def shown(cells, kind):
    outputs = (output for cell in cells for output in cell.get("outputs", []))
    return [own.data[kind] for own in outputs if kind in own.get("data", {})]


def between(cells, first, last):
    start, end = (
        next(i for i, cell in enumerate(cells) if f"## {own}\n" in f"{cell.source}\n")
        for own in (first, last)
    )
    return cells[start:end]


def visible_code(cells):
    folded = {"remove-input", "hide-input"}
    return [
        cell.source
        for cell in cells
        if cell.cell_type == "code" and not folded.intersection(cell.metadata.get("tags", []))
    ]


def test_it_has_the_parts_in_order_with_a_diagram_and_a_slider(cells):
    text = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    assert re.findall(r"^## (.+)$", text, re.MULTILINE) == [*PARTS, "Use it, and read on"]
    assert any("run.diagram(" in cell.source for cell in between(cells, "The idea", "Build it"))
    assert shown(between(cells, "Play with it", "The experiments"), PLOTLY_MIME)


def test_no_png_stands_in_for_the_slider_in_jupyterlab(cells):
    forms = [output.get("data", {}) for cell in cells for output in cell.get("outputs", [])]
    (slider,) = [own for own in forms if PLOTLY_MIME in own]
    assert "image/png" not in slider and STILL_MIME in slider


def test_the_reader_builds_the_method_and_plots_a_result(cells):
    code = visible_code(between(cells, "The idea", "Exercises"))
    assert 120 <= sum(len(own.splitlines()) for own in code) <= 300
    building = between(cells, "Build it", "Play with it")
    assert any("method" in cell.metadata.get("tags", []) for cell in building)
    assert shown([cell for cell in building if "plt." in cell.source], "image/png")


def test_no_finding_has_parted_from_its_verdicts(chapter, cells):
    runs = published_runs(chapter)
    verdicts = {claim.id: claim.verdict for claim in runs.counted.claims}
    assert 5 <= len(runs.findings) <= 8
    assert [name for own in runs.findings for name in own.contradicted_by(verdicts)] == []
    text = "\n".join(shown(cells, "text/markdown"))
    assert OUT_OF_DATE not in text and "Your run differs" not in text


def test_whatever_went_against_the_paper_is_among_the_findings(chapter):
    runs = published_runs(chapter)
    against = {c.id for c in runs.counted.claims if c.origin == "paper" and c.verdict != "holds"}
    assert against <= {name for own in runs.findings for name in own.rests_on}


def test_each_of_the_papers_claims_says_where_the_paper_makes_it(chapter):
    claims = [own for own in chapter.module("claims").CLAIMS if own.origin == "paper"]
    assert [own.id for own in claims if not re.search(PLACE, own.paper_result)] == []


def test_its_second_run_has_the_seeds_that_were_fixed_for_it(chapter):
    if not chapter.second_run_seeds:
        pytest.skip("its replication is no larger than its first run")
    first, second = chapter.published("book").parameters, chapter.second_run().parameters
    assert all(second[name] == n > first[name] for name, n in chapter.second_run_seeds.items())


def test_a_comparison_takes_a_new_arm(chapter):
    config, experiments = chapter.published_config("book"), vars(chapter.module("experiments"))
    assert any(arms_of(own, config) for own in experiments.values() if callable(own))


def test_it_has_five_exercises_and_a_long_one_that_checks_itself(cells):
    solved = [i for i, cell in enumerate(cells) if "<summary>Solution" in cell.source]
    checked = [
        re.search(r"```python\n(.*?)```", cells[i].source, re.DOTALL)[1]
        for i in solved
        if "exercises." in cells[i - 1].source
    ]
    assert len(solved) >= 5
    assert max(len(ast.unparse(ast.parse(own)).splitlines()) for own in checked) >= 15
