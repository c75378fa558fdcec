"""A language model that learns to judge answers from its own right and wrong judgments."""

from trustbook.notebook.chapter import Chapter

CHAPTER = Chapter(
    number=6,
    slug="con-j",
    title="Learning LLM-as-a-Judge (Con-J): can a judge teach itself?",
    paper="Learning LLM-as-a-Judge for Preference Alignment",
    authors=(
        "Ziyi Ye",
        "Xiangsheng Li",
        "Qiuchi Li",
        "Qingyao Ai",
        "Yujia Zhou",
        "Wei Shen",
        "Dong Yan",
        "Yiqun Liu",
    ),
    arxiv="2410.03742",
    reconstruction=False,
    follows_text=True,
    second_run_seeds={"n_seeds": 12, "sum_seeds": 30},
    memory_parameters=("batch", "samples"),
    parallel_seeds=("supervised_term", "sums", "judges"),
)
