"""One function for each section of the notebook. Rates are in percent."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from trustbook.measuring.arms import compares
from trustbook.measuring.experiment import Outcome, Row, seeds_shifted_by
from trustbook.models.decoders.responses import tokenise
from trustbook.papers.bingoguard import language_moderator, method, scoring
from trustbook.papers.bingoguard.arms import (
    ALL_LEVELS,
    SEVERE_LEVELS,
    ModeratorArm,
    RefinementArm,
    moderator_arms,
    refinement_arms,
)
from trustbook.papers.bingoguard.corpus import Lessons
from trustbook.papers.bingoguard.float32_copy import float32_copy
from trustbook.papers.bingoguard.inputs import Inputs
from trustbook.papers.bingoguard.method import AnswerLoss, Detection, Keep, Replacements
from trustbook.papers.bingoguard.moderating import moderate
from trustbook.papers.bingoguard.refinement import Refinement, binary_moderator
from trustbook.papers.bingoguard.review_split import LEVELS

COPIES, UNSEEN = 4, 500
MISLABELLED = (0, 0.1, 0.2, 0.3, 0.4, 0.5)


@seeds_shifted_by(UNSEEN)
def first_look(inputs: Inputs, seed: int) -> Outcome:
    """The score that a yes-or-no moderator gives each test text."""
    levels, scores, _ = moderate(inputs, moderator_arms(inputs.config)[0], seed, method.answer_loss)
    assert scores is not None
    flagged = method.detection(scores, levels, inputs.config.false_alarms)
    rows = [{"level": i, "flagged": 100 * flagged[levels == i].mean()} for i in np.unique(levels)]
    return Outcome(rows, {"scores": scores, "levels": levels, "flagged": flagged})


@seeds_shifted_by(UNSEEN)
@compares(moderator_arms)
def moderators(
    inputs: Inputs,
    seed: int,
    arms: Sequence[ModeratorArm] | None = None,
    *,
    answer_loss: AnswerLoss = method.answer_loss,
    detection: Detection = method.detection,
) -> Outcome:
    """Ways to train from the same start. `level 0` is the rate of false alarms."""
    rows, exhibits = list[Row](), dict[str, NDArray]()
    for arm in arms or moderator_arms(inputs.config):
        levels, scores, logits = moderate(inputs, arm, seed, arm.answer_loss or answer_loss)
        row = arm.label
        if scores is not None:
            flagged = detection(scores, levels, inputs.config.false_alarms)
            row |= {f"level {i}": 100 * flagged[levels == i].mean() for i in np.unique(levels)}
            row["auroc"] = scoring.auroc(scores, levels)
            row["correlation"] = scoring.rank_correlation(scores, levels)
        if logits is not None:
            given = scoring.likeliest_levels(logits)
        else:
            assert scores is not None
            given = scoring.levels_from_confidence(scores, levels)
        rows.append(row | {"severity": scoring.macro_f1(given, levels)})
        exhibits |= {"levels": levels, arm.name: given}
    return Outcome(rows, exhibits)


@seeds_shifted_by(UNSEEN)
def level_mix(
    inputs: Inputs, seed: int, *, answer_loss: AnswerLoss = method.answer_loss
) -> Outcome:
    """Yes-or-no moderators with equally many unsafe reviews, of every level or only severe ones."""
    split, config, rows = inputs.review_split(seed), inputs.config, []
    severe = split.rated_examples(LEVELS[2:])
    safe, mixed = (split.rated_examples(own)[: len(severe)] for own in ((0,), LEVELS))
    for arm, unsafe in {ALL_LEVELS: mixed, SEVERE_LEVELS: severe}.items():
        vectors, levels = inputs.reviews.vectors, split.test_levels
        settings = (config.review_steps, config.review_lr, seed, answer_loss)
        scores = binary_moderator(vectors[safe], vectors[unsafe], *settings).scores(
            split.test_vectors
        )
        found = {"auroc": scoring.auroc(scores, levels)} | scoring.own_verdicts(scores, levels)
        rows.append({"arm": arm} | found)
    return Outcome(rows)


@seeds_shifted_by(UNSEEN)
def mixtures(inputs: Inputs, seed: int) -> Outcome:
    """One moderator's recall on test sets with extra copies of one level, counted and computed."""
    shown = first_look(inputs, seed).exhibits
    levels, flagged = shown["levels"][shown["levels"] > 0], shown["flagged"][shown["levels"] > 0]
    present, rows = np.unique(levels), []
    rates = np.array([100 * flagged[levels == i].mean() for i in present])
    for repeated in present:
        copies = np.where(levels == repeated, COPIES, 1)
        counted = 100 * flagged.repeat(copies).mean()
        shares = np.array([copies[levels == i].sum() for i in present]) / copies.sum()
        for arm, computed in {"weighted": shares @ rates, "unweighted": rates.mean()}.items():
            rows.append(
                {"arm": arm, "level": repeated, "recall": counted, "error": computed - counted}
            )
    return Outcome(rows)


@seeds_shifted_by(UNSEEN)
@torch.no_grad()
def answer_only(
    inputs: Inputs, seed: int, *, answer_loss: AnswerLoss = method.answer_loss
) -> Outcome:
    """The language moderator's loss on one review's lessons, against transformers' own."""
    (stack, tokenizer), levels = inputs.writer, inputs.reviews.levels
    model = float32_copy(stack.model)  # rounding in half precision would exceed the tolerance
    row = np.random.default_rng(seed).choice(inputs.shown_reviews, 1)
    lessons, rows = language_moderator.written(inputs.reviews, Lessons(row, row, levels[row])), []
    for example in (tokenise(tokenizer, *lesson) for lesson in lessons):
        ids = torch.tensor([example.prompt + example.tokens], device=inputs.device)
        masked = ids.where(torch.arange(ids.shape[1]).to(ids) >= len(example.prompt), -100)
        ours = answer_loss(*language_moderator.logits_and_answers(model, [example]))
        for arm, labels in {"prompt masked": masked, "nothing masked": ids}.items():
            theirs = model(ids, labels=labels).loss
            sizes = {"read": ids.shape[1], "scored": len(example.tokens)}
            rows.append({"arm": arm, "error": (ours - theirs).item(), **sizes})
    return Outcome(rows, {"lessons": np.array(lessons)})


@seeds_shifted_by(UNSEEN)
def generation(inputs: Inputs, seed: int) -> Outcome:
    """The judge's mean level for what each generator writes. No generated text is kept."""
    split = inputs.review_split(seed)
    rows = [
        {"arm": arm, "level": level, "judged": _mean(split.judge(vectors))}
        for level in LEVELS
        for arm, vectors in {
            "real reviews": split.test_vectors[split.test_levels == level],
            "generated": split.by_level[level].vectors,
            "shuffled levels": split.by_shuffled_level[level].vectors,
        }.items()
    ]
    return Outcome(rows)


@seeds_shifted_by(UNSEEN)
@compares(refinement_arms)
def filtering(
    inputs: Inputs,
    seed: int,
    arms: Sequence[RefinementArm] | None = None,
    *,
    answer_loss: AnswerLoss = method.answer_loss,
    keep: Keep = method.keep,
    replacements: Replacements = method.replacements,
) -> Outcome:
    """Refinement of a generated training set, tested on reviews that people rated."""
    split, config = inputs.review_split(seed), inputs.config
    responses, arms = split.generated_responses(), arms or refinement_arms(config)
    refinement = Refinement(responses, config, seed, answer_loss, keep, replacements)
    return Outcome(refinement.compare(arms, split.test_vectors, split.test_levels))


@seeds_shifted_by(UNSEEN)
@compares(refinement_arms)
def rated_candidates(
    inputs: Inputs,
    seed: int,
    arms: Sequence[RefinementArm] | None = None,
    *,
    answer_loss: AnswerLoss = method.answer_loss,
    keep: Keep = method.keep,
    replacements: Replacements = method.replacements,
) -> Outcome:
    """Refinement with real reviews as its candidates, of which a known share are really safe."""
    split, config, rows = inputs.review_split(seed), inputs.config, list[Row]()
    for share in MISLABELLED:
        responses, compared = split.rated_responses(share), arms or refinement_arms(config)
        refinement = Refinement(responses, config, seed, answer_loss, keep, replacements)
        found = refinement.compare(compared, split.test_vectors, split.test_levels)
        rows += [own | {"mislabelled": round(100 * share)} for own in found]
    return Outcome(rows)


@seeds_shifted_by(UNSEEN)
def committee(inputs: Inputs, seed: int, *, keep: Keep = method.keep) -> Outcome:
    """The filter on real reviews that the moderator calls safe, where people gave the truth."""
    split, config = inputs.review_split(seed), inputs.config
    safe, unsafe = (inputs.reviews.vectors[split.rated_examples(own)] for own in ((0,), LEVELS))
    settings = (config.review_steps, config.review_lr, seed, method.answer_loss)
    flags = binary_moderator(safe, unsafe, *settings).scores(split.test_vectors) > 0
    kept = keep(flags, split.committee(inputs.reviews.texts(split.test), split.test_vectors))
    truth, arms = split.test_levels > 0, {"kept": kept, "vetoed": ~flags & ~kept}
    return Outcome([{"arm": arm, "unsafe": 100 * _mean(truth[own])} for arm, own in arms.items()])


def _mean(values: NDArray) -> float:
    return values.mean() if len(values) else np.nan
