"""What the published runs found. Each finding names the verdicts that make its words true."""

from trustbook.evidence.findings import Finding, Rows
from trustbook.evidence.pairing import paired, select
from trustbook.notebook.prose import gap
from trustbook.papers.rope.claims import FAR

HEADLINE = Finding(
    "In a small model, as in the paper's, RoPE's fast pairs find positions and its slow pairs "
    "match content.",
    {"positional-heads": "holds", "semantic-channels": "holds"},
)


def findings(rows: Rows) -> list[Finding]:
    ratio = rows["frequency_use"].groupby("arm")["ratio"].mean()
    back = rows["positional_heads"].groupby("arm")["score"].mean()
    match = rows["semantic_heads"].groupby("arm")["score"].mean()
    far = select(rows["semantic_heads"], gap=FAR).groupby("arm")["score"].mean()
    head = select(rows["lookup"], gap=FAR).groupby("arm")[["previous", "lookup"]].mean()
    loss = rows["from_scratch"].groupby("arm")["loss"].mean()
    saved = paired(rows["duel"], "loss", "RoPE", "p-RoPE")
    return [
        Finding(
            """**RoPE need not make attention fade, as the paper proves.** A key can be aimed at any
            distance, and random queries and keys behave alike at all distances.""",
            {"peak-anywhere": "holds", "gaussian-flat": "holds"},
        ),
        Finding(
            f"""**A small pretrained model prefers the slow pairs, as Gemma does.** Its queries are
            {ratio["queries"]:.1f} times as long there as in the fast pairs, and its keys
            {ratio["keys"]:.1f} times.""",
            {"slow-pairs-preferred": "holds"},
        ),
        Finding(
            f"""**Fast pairs find positions.** Previous-token heads give that token
            {back["intact"]:.0f}% of their attention, and {back["fastest quarter stopped"]:.0f}%
            with the fastest quarter of their pairs stopped.""",
            {"built-heads": "holds", "positional-heads": "holds"},
        ),
        Finding(
            f"""**Slow pairs match content, until distance turns them.** Induction heads give their
            match {match["intact"]:.0f}% of their attention. Deleting the slow pairs leaves
            {match["slow half deleted"]:.0f}%, and a gap of {FAR:,} positions leaves
            {far["RoPE"]:.0f}%. Without retraining, stopping the slow half restores
            {far["0.5-RoPE"]:.0f}% across that gap, and p-RoPE only {far["p-RoPE"]:.0f}%.""",
            {"semantic-channels": "holds", "stopped-pairs-reach": "holds"},
        ),
        Finding(
            f"""**A head that is trained with p-RoPE keeps its distant matches.** On our task, it
            looks up {head["lookup"]["p-RoPE"]:.0f}% of names across the same gap, against
            {head["lookup"]["RoPE"]:.0f}% with RoPE. It also finds the previous token
            {head["previous"]["p-RoPE"]:.0f}% of the time, against {head["previous"]["NoPE"]:.0f}%
            with NoPE.""",
            {"p-rope-does-both": "holds"},
        ),
        Finding(
            f"""**A language model can spare its slowest rotations.** Its loss is
            {loss["RoPE"]:.2f} nats per character with RoPE, {loss["p-RoPE"]:.2f} with the slowest
            quarter stopped, {loss["reversed"]:.2f} with the fastest quarter stopped, and
            {loss["NoPE"]:.2f} with no rotation.""",
            {"p-rope-no-worse": "holds", "fast-pairs-matter": "holds"},
        ),
        Finding(
            f"""**We detect no gain in language modelling, which does not refute the paper's.**
            p-RoPE saves {gap(saved, "nats per character", 4)}. The paper's gain on Wikipedia is
            0.3% of its loss. The same share of ours would be {0.003 * loss["RoPE"]:.3f} nats, which
            we rule out. Spread over a token's characters, its gain is about 0.001 nats each, which
            we cannot rule out. Our tiny models may also have little use for distant matches, though
            we have not tested that.""",
            {"p-rope-improves": "fails"},
        ),
    ]
