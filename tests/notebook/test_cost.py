import pytest

from trustbook.notebook.notices import cost_text
from trustbook.papers.adaptive_contrastive import CHAPTER


@pytest.mark.parametrize(
    ("data", "models", "expected"),
    [
        ([2.2, 1.4], [272.3], "4 MB of data and 272 MB of models"),
        ([0.2], [272.3], "under 1 MB of data and 272 MB of models"),
        ([26], [], "26 MB of data"),
        ([], [], "nothing"),
    ],
)
def test_the_cost_names_what_a_first_run_downloads(data, models, expected):
    result = CHAPTER.published("book")
    sized = {
        kind: [getattr(result, kind)[0].model_copy(update={"megabytes": size}) for size in sizes]
        for kind, sizes in {"data": data, "models": models}.items()
    }
    assert cost_text(result.model_copy(update=sized)).endswith(f"downloads {expected}.")
