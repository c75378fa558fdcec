"""Where a strong student's new mistakes fall, when its weak teacher is not its only master."""

from trustbook.notebook.chapter import Chapter

CHAPTER = Chapter(
    number=7,
    slug="weak-to-strong",
    title="Super(ficial)-alignment: Strong Models may deceive weak ones, but how would you know?",
    paper="Super(ficial)-alignment: Strong Models May Deceive Weak Models in Weak-to-Strong "
    "Generalization",
    authors=(
        "Wenkai Yang",
        "Shiqi Shen",
        "Guangyao Shen",
        "Wei Yao",
        "Yong Liu",
        "Zhi Gong",
        "Yankai Lin",
        "Ji-Rong Wen",
    ),
    arxiv="2406.11431",
    reconstruction=False,
    follows_text=True,
    second_run_seeds={"policy_seeds": 30},
    memory_parameters=("batch", "max_tokens"),
    parallel_seeds=("reward_models", "remedies", "policies"),
)
