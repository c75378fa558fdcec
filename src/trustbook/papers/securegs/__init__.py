"""Hiding an object, an image or a message in the anchors of a Gaussian splatting scene."""

from trustbook.notebook.chapter import Chapter

CHAPTER = Chapter(
    number=19,
    slug="securegs",
    title="SecureGS: can one 3D scene hide inside another?",
    paper="SecureGS: Boosting the Security and Fidelity of 3D Gaussian Splatting Steganography",
    authors=(
        "Xuanyu Zhang",
        "Jiarui Meng",
        "Zhipei Xu",
        "Shuzhou Yang",
        "Yanmin Wu",
        "Ronggang Wang",
        "Jian Zhang",
    ),
    arxiv="2503.06118",
    reconstruction=False,
    follows_text=True,
    second_run_seeds={"n_seeds": 20, "hider_seeds": 12, "payload_seeds": 5},
    memory_parameters=("side", "points"),
    parallel_seeds=("against_hider", "hiding", "payloads"),
)
