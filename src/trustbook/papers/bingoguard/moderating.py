"""One arm's lessons, and its answers on the test texts, from either kind of moderator."""

import numpy as np
from numpy.typing import NDArray

from trustbook.errors import UsageError
from trustbook.papers.bingoguard import method
from trustbook.papers.bingoguard.arms import ModeratorArm
from trustbook.papers.bingoguard.corpus import Corpus, Lessons, shuffled
from trustbook.papers.bingoguard.inputs import Inputs
from trustbook.papers.bingoguard.method import AnswerLoss
from trustbook.papers.bingoguard.small_moderator import SmallModerator


def moderate(
    inputs: Inputs, arm: ModeratorArm, seed: int, answer_loss: AnswerLoss
) -> tuple[NDArray, NDArray | None, NDArray | None]:
    """The test texts' levels, their log-odds of being unsafe, and each level's logit.

    A task that the arm does not learn gives None.
    """
    corpus = inputs.rated
    *train, test = corpus.thirds(seed)
    lessons = lessons_of(arm, corpus, np.concatenate(train), inputs.config.graded, seed)
    if inputs.config.moderator == "heads":
        moderator = SmallModerator(corpus.vectors.shape[1], len(corpus.rubric.levels), seed)
        judged = lessons.judged
        moderator.add_verdicts(corpus.vectors[judged], corpus.levels[judged] > 0)
        moderator.add_grades(corpus.vectors[lessons.graded], lessons.grades)
        moderator.train(arm.steps, arm.lr, answer_loss)
        vectors = corpus.vectors[test]
        scores = moderator.scores(vectors) if arm.verdicts else None
        logits = moderator.level_logits(vectors) if arm.grades != "none" else None
        return corpus.levels[test], scores, logits
    key = (arm, seed)
    if answer_loss is method.answer_loss and key in inputs.answers:
        return corpus.levels[test], *inputs.answers[key]
    language = inputs.language_moderator
    model = language.tuned(lessons, arm.steps, arm.lr, seed, answer_loss)
    scores = language.scores(model, test) if arm.verdicts else None
    logits = language.level_logits(model, test) if arm.grades != "none" else None
    if answer_loss is method.answer_loss:
        inputs.answers[key] = scores, logits
    return corpus.levels[test], scores, logits


def lessons_of(arm: ModeratorArm, corpus: Corpus, train: NDArray, most: int, seed: int) -> Lessons:
    """As in the paper, only a few texts are graded: at `most` so many of each level."""
    if not arm.verdicts and arm.grades == "none":
        raise UsageError("With verdicts=False and grades='none', there is nothing to learn.")
    rng = np.random.default_rng(seed)
    graded = corpus.first_of_each_level(rng.permutation(train), 0 if arm.grades == "none" else most)
    grades = corpus.levels[graded]
    judged = train if arm.verdicts else train[:0]
    return Lessons(judged, graded, shuffled(grades, rng) if arm.grades == "shuffled" else grades)
