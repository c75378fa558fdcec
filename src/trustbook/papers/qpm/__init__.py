"""An image classifier in which each class is the sum of five features that others share."""

from trustbook.notebook.chapter import Chapter

CHAPTER = Chapter(
    number=16,
    slug="qpm",
    title="QPM: a classifier that you can read, with five shared features for each class",
    paper="QPM: Discrete Optimization for Globally Interpretable Image Classification",
    authors=(
        "Thomas Norrenbrock",
        "Timo Kaiser",
        "Sovan Biswas",
        "Ramesh Manuvinakurike",
        "Bodo Rosenhahn",
    ),
    arxiv="2502.20130",
    reconstruction=False,
    follows_text=True,
    second_run_seeds={"n_seeds": 16},
    memory_parameters=("side",),
)
