"""Adversarial motions that are made on one action recogniser, and fool others."""

from trustbook.notebook.chapter import Chapter

CHAPTER = Chapter(
    number=18,
    slug="tasar",
    title="TASAR: can a nudged skeleton fool a model that you have never seen?",
    paper="TASAR: Transfer-based Attack on Skeletal Action Recognition",
    authors=(
        "Yunfeng Diao",
        "Baiqi Wu",
        "Ruixuan Zhang",
        "Ajian Liu",
        "Xiaoshuai Hao",
        "Xingxing Wei",
        "Meng Wang",
        "He Wang",
    ),
    arxiv="2409.02483",
    reconstruction=False,
    follows_text=True,
    second_run_seeds={"n_seeds": 30},
    memory_parameters=("clips", "width"),
)
