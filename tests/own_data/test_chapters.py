"""Every chapter's cells, on a reader's files."""

import pytest

from trustbook.papers import chapters

KINDS = {
    1: ["images", "rated.csv"],
    2: ["images"],
    3: ["texts.csv"],
    4: ["pairs.jsonl"],
    5: ["pairs.jsonl"],
    6: ["pairs.jsonl"],
    7: ["pairs.jsonl"],
    8: ["facts.json"],
    9: ["questions.csv"],
    10: ["table.csv", "two_kinds"],
    11: ["images", "rated.csv"],
    12: ["images"],
    13: ["occupations.csv"],
    14: ["levelled.csv"],
    15: ["table.csv"],
    16: ["images"],
    17: ["street.bin"],
    18: ["motions"],
    19: ["ball.ply"],
}
CASES = [(own, name) for own in chapters() for name in KINDS.get(own.number, ())]


@pytest.mark.any_worker
@pytest.mark.parametrize(("chapter", "name"), CASES, ids=lambda own: getattr(own, "name", own))
def test_the_notebook_runs_and_draws_every_figure(open_notebook, sample, chapter, name):
    notebook = open_notebook(chapter.name, data=str(sample(name)), n_seeds=1)
    skipped = {"setup", "parameters", "exercise", "figure-check"}
    for cell in notebook.cells:
        tags = set(cell.metadata.get("tags", []))
        if cell.cell_type == "code" and not tags & skipped and "Run(CHAPTER" not in cell.source:
            notebook.run(cell.source)
    result, published = notebook.names["run"].result(), chapter.published("smoke")
    assert result.data[0].name == name
    assert result.figures.keys() == published.figures.keys()
    assert any(claim.estimate is not None for claim in result.claims if claim.kind == "empirical")
