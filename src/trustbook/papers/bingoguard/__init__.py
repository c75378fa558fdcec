"""A content moderator that grades how severe a text is, and a way to generate its training data."""

from trustbook.notebook.chapter import Chapter

CHAPTER = Chapter(
    number=14,
    slug="bingoguard",
    title="BingoGuard: moderation with risk levels, or what a yes-or-no filter misses",
    paper="BingoGuard: LLM Content Moderation Tools with Risk Levels",
    authors=(
        "Fan Yin",
        "Philippe Laban",
        "Xiangyu Peng",
        "Yilun Zhou",
        "Yixin Mao",
        "Vaibhav Vats",
        "Linnea Ross",
        "Divyansh Agarwal",
        "Caiming Xiong",
        "Chien-Sheng Wu",
    ),
    arxiv="2503.06550",
    reconstruction=False,
    follows_text=True,
    second_run_seeds={"n_seeds": 16, "moderator_seeds": 30},
    memory_parameters=("batch", "candidates", "tuned_blocks"),
)
