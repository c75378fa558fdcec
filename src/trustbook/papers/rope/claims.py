"""The chapter's claims, their thresholds, and how each is measured."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from trustbook.evidence.claims import EmpiricalClaim, ExactClaim
from trustbook.evidence.conditions import Condition, exceeds, finite
from trustbook.evidence.pairing import advantages, paired, per_seed, select
from trustbook.papers.rope.constructions import GAUSSIAN_DRAWS, NORMS, PEAKS

ATTENTION, NATS = "points of attention", "nats per character saved"
PRETRAINED = "{model}, {passages} passages of {passage_tokens} tokens per seed"
SCRATCH = (
    "{layers} layers of width {width}, {context} characters of context, {steps} steps, "
    "base {base:g}, p = {p}"
)
FAR = 30_000
BIGRAM_LOSS = 2.4  # nats per character, from counting pairs of characters in the addresses


def _peak_errors(rows: pd.DataFrame) -> dict[str, pd.Series]:
    # The activations are divided by the two norms, so 1 is the most that there can be.
    return {f"{r}": select(rows, arm=f"aimed at {r}", r=r)["activation"] - 1 for r in PEAKS}


def _ones_do_not_decay(rows: pd.DataFrame) -> str | None:
    decays = (select(rows, arm="all ones")["activation"] < 0.75).all()
    return None if decays else "the all-ones control did not decay"


def _gaussian_gaps(rows: pd.DataFrame) -> dict[str, pd.Series]:
    """In standard errors. Scaled activations have variance 1, and their squares just over 2."""
    by_distance = select(rows, arm="Gaussian").groupby("r")[["activation", "square"]]
    means = by_distance.agg(lambda values: values.mean(skipna=False))
    draws = GAUSSIAN_DRAWS * rows["seed"].nunique()
    return {
        "mean": means["activation"] * draws**0.5,
        "variance": (means["square"] - 1) * (draws / 2.1) ** 0.5,
    }


def _attention_missed(rows: pd.DataFrame) -> dict[str, pd.Series]:
    arms = ("fast pairs", "fast pairs, diagonal")
    return {arm: 100 - select(rows, arm=arm, norm=max(NORMS))["least"] for arm in arms}


def _nope_succeeds(rows: pd.DataFrame) -> str | None:
    bounded = (select(rows, arm="NoPE")["most"] <= 50 + 1e-6).all()
    return None if bounded else "the NoPE control did not stay within one half"


def _any_rotation_agrees(rows: pd.DataFrame) -> str | None:
    disagrees = (select(rows, arm="turned backwards")["error"] > 0.01).all()
    return None if disagrees else "turning backwards did not disagree"


def _slow_preference(rows: pd.DataFrame) -> dict[str, pd.Series]:
    return {
        f"{arm} against {control}": paired(rows, "ratio", arm, control)
        for arm in ("queries", "keys")
        for control in ("values", f"untrained {arm}")
    }


def _no_such_heads(rows: pd.DataFrame) -> str | None:
    found = per_seed(rows, "score", arm="intact").mean() > 30
    return None if found else "no heads gave 30% of their attention to the target"


def _needs_fast_pairs(rows: pd.DataFrame) -> dict[str, pd.Series]:
    controls = ("slowest quarter stopped", "tokens shuffled")
    return {f"against {c}": paired(rows, "score", c, "fastest quarter stopped") for c in controls}


def _match_survives(rows: pd.DataFrame) -> str | None:
    near, far = (per_seed(rows, "score", arm="RoPE", gap=gap).mean() for gap in (0, FAR))
    return _no_such_heads(rows) or ("distance did not halve the match" if far > near / 2 else None)


def _learnt_too_little(rows: pd.DataFrame, terms: Mapping[str, Any]) -> str | None:
    learnt = per_seed(rows, "loss", arm="RoPE").mean() < terms.get("bigram_loss", BIGRAM_LOSS)
    return None if learnt else "RoPE did no better than a model that sees one character"


def saving(rows: pd.DataFrame, arm: str, *controls: str) -> dict[str, pd.Series]:
    """How much lower `arm`'s loss is than each control's."""
    return {name: -gap for name, gap in advantages(rows, "loss", arm, controls).items()}


ROPE_LEARNT = (finite("loss", "RoPE"), Condition(_learnt_too_little))
IS_TRAINED = exceeds(
    10,
    lambda rows: paired(rows, "score", "trained", "untrained"),
    "the model attends to the previous token no more sharply than an untrained one",
).on("sharpest_head")

CLAIMS = (
    ExactClaim(
        id="peak-anywhere",
        statement="RoPE need not decay: a key can get the largest possible activation at any "
        "chosen distance.",
        origin="ours",
        control="all-ones vectors, which must decay",
        experiment="distance",
        measure=_peak_errors,
        precondition=_ones_do_not_decay,
        threshold=1e-9,
        quantity="of the largest possible",
        scale="random queries of size 64, distances of 50 and 600",
        paper_result="Proved in the paper (read second-hand)",
    ),
    ExactClaim(
        id="gaussian-flat",
        statement="For random queries and keys, the activation's mean and variance do not "
        "depend on distance.",
        origin="ours",
        control="all-ones vectors, which must decay",
        experiment="distance",
        measure=_gaussian_gaps,
        precondition=_ones_do_not_decay,
        threshold=4,  # fourteen checks
        quantity="standard errors",
        scale="2,000 Gaussian pairs per seed, distances up to 1,000",
        paper_result="The mean is proved in the paper (read second-hand)",
    ),
    ExactClaim(
        id="built-heads",
        statement="On identical tokens, one RoPE head can attend over 99% to the previous token, "
        "or to itself.",
        origin="ours",
        control="the same head without rotation, which cannot pass 50%",
        experiment="built_heads",
        measure=_attention_missed,
        precondition=_nope_succeeds,
        threshold=1,
        quantity=ATTENTION,
        scale="32 identical tokens, head size 64, query and key of norm 128",
        paper_result="Proved in the paper (read second-hand)",
    ),
    ExactClaim(
        id="agrees-with-transformers",
        statement="Our rotation reproduces the attention that transformers computes.",
        origin="ours",
        control="turning the other way, which must disagree",
        experiment="library_agreement",
        measure=lambda rows: {"every head": select(rows, arm="ours")["error"]},
        precondition=_any_rotation_agrees,
        threshold=1e-3,
        quantity="in any attention weight",
        scale="every head of {model} on {passage_tokens} tokens, in float32",
    ),
    EmpiricalClaim(
        id="slow-pairs-preferred",
        statement="A trained model's queries and keys are longer in the slow pairs.",
        origin="paper",
        control="its values, which are never rotated, and an untrained model",
        experiment="frequency_use",
        measure=_slow_preference,
        precondition=IS_TRAINED,
        threshold=0.1,
        quantity="in the ratio of slow to fast norms",
        scale=PRETRAINED,
        paper_result="Gemma 7B greatly prefers the lowest frequencies",
    ),
    EmpiricalClaim(
        id="positional-heads",
        statement="Previous-token heads depend on the rotation of their fastest pairs.",
        origin="paper",
        control="stopping the slowest pairs instead, and shuffling the tokens",
        experiment="positional_heads",
        measure=_needs_fast_pairs,
        precondition=_no_such_heads,
        threshold=10,
        quantity=ATTENTION,
        scale=PRETRAINED + ", four heads",
        paper_result="Gemma 7B builds positional heads from the highest frequencies",
    ),
    EmpiricalClaim(
        id="semantic-channels",
        statement="Heads that match content depend on their slow pairs more than their fast ones.",
        origin="paper",
        control="deleting the fast half of the pairs instead of the slow half",
        experiment="semantic_heads",
        measure=lambda rows: advantages(rows, "score", "fast half deleted", ["slow half deleted"]),
        precondition=_no_such_heads,
        threshold=10,
        quantity=ATTENTION,
        scale=PRETRAINED + ", four heads",
        paper_result="Stated as a suspicion, for Gemma 7B",
    ),
    EmpiricalClaim(
        id="stopped-pairs-reach",
        statement="Stopping the slow half of the pairs lets content-matching heads reach across "
        "30,000 positions.",
        origin="ours",
        control="the same queries and keys, fully rotated",
        experiment="semantic_heads",
        measure=lambda rows: advantages(rows, "score", "0.5-RoPE", ["RoPE"], gap=FAR),
        precondition=_match_survives,
        threshold=10,
        quantity=ATTENTION,
        scale=PRETRAINED + ", four heads, an empty gap",
    ),
    EmpiricalClaim(
        id="p-rope-improves",
        statement="Trained from scratch, p-RoPE reaches a lower loss than RoPE.",
        origin="paper",
        control="RoPE, with the same initial weights and batches",
        experiment="duel",
        measure=lambda rows: saving(rows, "p-RoPE", "RoPE"),
        precondition=ROPE_LEARNT,
        breakdown=finite("loss", "p-RoPE"),
        threshold=0.002,  # under half of the paper's gain of 0.005 nats per token
        quantity=NATS,
        scale=SCRATCH,
        paper_result="Perplexity 4.441 against 4.463 on Wiki (quoted second-hand)",
    ),
    EmpiricalClaim(
        id="p-rope-no-worse",
        statement="Trained from scratch, p-RoPE is within 0.02 nats per character of RoPE.",
        origin="ours",
        control="RoPE, with the same initial weights and batches",
        experiment="duel",
        measure=lambda rows: saving(rows, "p-RoPE", "RoPE"),
        precondition=ROPE_LEARNT,
        breakdown=finite("loss", "p-RoPE"),
        threshold=-0.02,  # about one percent of the loss
        quantity=NATS,
        scale=SCRATCH,
    ),
    EmpiricalClaim(
        id="fast-pairs-matter",
        statement="Stopping the slowest pairs is better than stopping the fastest, or all of them.",
        origin="ours",
        control="reversed p-RoPE, and NoPE",
        experiment="from_scratch",
        measure=lambda rows: saving(rows, "p-RoPE", "reversed", "NoPE"),
        precondition=ROPE_LEARNT,
        breakdown=finite("loss", "p-RoPE"),
        threshold=0.002,
        quantity=NATS,
        scale=SCRATCH,
        paper_result="Perplexity 4.441 against 4.459 and 4.859 on Wiki (quoted second-hand)",
    ),
)
