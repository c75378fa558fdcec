"""Preference optimisation with a reference model that follows the policy."""

from trustbook.notebook.chapter import Chapter

CHAPTER = Chapter(
    number=4,
    slug="trust-region",
    title="Learn Your Reference Model (Trust Region): should the anchor move?",
    paper="Learn Your Reference Model for Real Good Alignment",
    authors=(
        "Alexey Gorbatovski",
        "Boris Shaposhnikov",
        "Alexey Malakhov",
        "Nikita Surnachev",
        "Yaroslav Aksenov",
        "Ian Maksimov",
        "Nikita Balagansky",
        "Daniil Gavrilov",
    ),
    arxiv="2404.09656",
    reconstruction=False,
    follows_text=True,
    second_run_seeds={"small_seeds": 16, "n_seeds": 10},
    memory_parameters=("batch", "max_tokens"),
    parallel_seeds=("toy_world", "small_model", "language_model"),
)
