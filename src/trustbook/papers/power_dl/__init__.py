"""Two kinds of reward hacking, a pessimistic loss for one, and moving labels for the other."""

from trustbook.notebook.chapter import Chapter

CHAPTER = Chapter(
    number=5,
    slug="power-dl",
    title="Sail into the Headwind (POWER-DL): what if a comparison was a fluke?",
    paper="Sail into the Headwind: Alignment via Robust Rewards and Dynamic Labels against "
    "Reward Hacking",
    authors=("Paria Rashidinejad", "Yuandong Tian"),
    arxiv="2412.09544",
    reconstruction=True,
    memory_parameters=("batch", "max_tokens"),
    parallel_seeds=("hacking", "repairs", "language_model"),
    second_run_seeds={"n_seeds": 30},
)
