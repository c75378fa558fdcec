"""High-confidence bounds on how often a language model treats two groups alike."""

from trustbook.notebook.chapter import Chapter

CHAPTER = Chapter(
    number=13,
    slug="llmcert-b",
    title="Certifying counterfactual bias: what does a guarantee about a chatbot guarantee?",
    paper="Certifying Counterfactual Bias in LLMs",
    authors=(
        "Isha Chaudhary",
        "Qian Hu",
        "Manoj Kumar",
        "Morteza Ziyadi",
        "Rahul Gupta",
        "Gagandeep Singh",
    ),
    arxiv="2405.18780",
    reconstruction=False,
    follows_text=True,
    second_run_seeds={"survey_seeds": 18},
    memory_parameters=("new_tokens", "random_tokens"),
)
