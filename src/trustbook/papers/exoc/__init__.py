"""Counterfactually fair prediction from a causal model with two extra latent variables."""

from trustbook.notebook.chapter import Chapter

CHAPTER = Chapter(
    number=15,
    slug="exoc",
    title="Towards counterfactual fairness (EXOC): would it have judged you alike?",
    paper="Towards counterfactual fairness through auxiliary variables",
    authors=(
        "Bowei Tian",
        "Ziyao Wang",
        "Shwai He",
        "Wanghao Ye",
        "Guoheng Sun",
        "Yucong Dai",
        "Yongkai Wu",
        "Ang Li",
    ),
    arxiv="2412.04767",
    reconstruction=False,
    follows_text=True,
    second_run_seeds={"n_seeds": 30, "authors_seeds": 8},
    memory_parameters=("students", "adults", "population"),
    parallel_seeds=("law", "authors_schedule", "simulated", "adult"),
)
