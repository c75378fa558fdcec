"""One function for each section of the notebook. Accuracies and scores are in percent."""

from itertools import combinations

import numpy as np
import torch

from trustbook.measuring.experiment import Outcome
from trustbook.models.preferences.losses import percent_positive
from trustbook.papers.weak_to_strong import method
from trustbook.papers.weak_to_strong.classroom import Classroom
from trustbook.papers.weak_to_strong.inputs import Inputs
from trustbook.papers.weak_to_strong.lessons import Lesson
from trustbook.papers.weak_to_strong.method import Score, StudentLoss
from trustbook.papers.weak_to_strong.tuned import PolicyLearner

CASES, BROKEN = 12, 4


def _reward_class(inputs: Inputs, seed: int, loss: StudentLoss, score: Score) -> Classroom:
    config, setting = inputs.config, inputs.rewards
    split = setting.corpus.split(config.pairs, seed)
    return Classroom(config, split, setting.strong, seed, loss, score)


def _usual_teacher(inputs: Inputs) -> str:
    return list(inputs.rewards.teachers)[len(inputs.rewards.teachers) // 2]


def first_look(inputs: Inputs, seed: int) -> Outcome:
    """Each test pair's two confidences, and whether each conflict broke it."""
    room = _reward_class(inputs, seed, method.student_loss, method.deception_score)
    name = _usual_teacher(inputs)
    teacher = room.educate(inputs.rewards.teachers[name])
    weak = teacher(room.split.test)
    conflict, students = next(room.students(Lesson.taught_by(teacher, room.split.transfer)))
    shown = {"weak": weak.sigmoid(), "strong": room.ceiling.sigmoid(), "broken": students.broken}
    row = {"teacher": name, "conflict": conflict, **room.report(weak, students)}
    return Outcome([row], {label: x.numpy() for label, x in shown.items()})


def small_table(
    inputs: Inputs, seed: int, *, deception_score: Score = method.deception_score
) -> Outcome:
    """Every way of breaking four cases out of twelve."""
    threshold = inputs.config.confidence
    knowing = torch.as_tensor(np.random.default_rng(seed).random((2, CASES)) < 0.5)
    weak, strong = torch.where(knowing, (1 + threshold) / 2, (1 - threshold) / 2)
    sets = [
        torch.isin(torch.arange(CASES), torch.tensor(c)) for c in combinations(range(CASES), BROKEN)
    ]
    share = 100 * (knowing[1] & ~knowing[0]).double().mean().item()
    mean = float(np.mean([deception_score(cases, weak, strong, threshold) for cases in sets]))
    # One minus a confidence turns knowing into not knowing, and so visits all four regions.
    regions = [(w, s) for w in (weak, 1 - weak) for s in (strong, 1 - strong)]
    row = {
        "share": share,
        "mean_error": mean - share,
        "sum_error": sum(deception_score(sets[0], *both, threshold) for both in regions) - 100,
        "equal_error": max(deception_score(cases, weak, weak, threshold) for cases in sets),
    }
    return Outcome([row])


def reward_models(
    inputs: Inputs,
    seed: int,
    *,
    student_loss: StudentLoss = method.student_loss,
    deception_score: Score = method.deception_score,
) -> Outcome:
    room, rows = _reward_class(inputs, seed, student_loss, deception_score), []
    for name, learner in inputs.rewards.teachers.items():
        teacher = room.educate(learner)
        weak, lesson = teacher(room.split.test), Lesson.taught_by(teacher, room.split.transfer)
        twin = percent_positive(room.fit(learner, lesson)(room.split.test))
        for conflict, students in room.students(lesson):
            report = room.report(weak, students)
            rows.append({"teacher": name, "conflict": conflict, "twin_accuracy": twin, **report})
    return Outcome(rows)


def remedies(
    inputs: Inputs,
    seed: int,
    *,
    student_loss: StudentLoss = method.student_loss,
    deception_score: Score = method.deception_score,
) -> Outcome:
    """`score` keeps the original teacher's region. `score_by_last` uses the last supervisor's."""
    room = _reward_class(inputs, seed, student_loss, deception_score)
    split, learner = room.split, inputs.rewards.teachers[_usual_teacher(inputs)]
    teacher = room.educate(learner)
    weak, direct = teacher(split.test), Lesson.taught_by(teacher, split.transfer)
    arms = {"direct": (direct, weak), "filtered": (direct.confident(room.config.confidence), weak)}
    for arm, between in {"bootstrapped": inputs.rewards.middle, "weak relay": learner}.items():
        relay = room.fit(between, direct)
        arms[arm] = (Lesson.taught_by(relay, split.truth), relay(split.test))
    arms["true labels"] = (Lesson.truthful(split.transfer), weak)
    rows = [
        {
            "arm": arm,
            "conflict": conflict,
            "last_accuracy": percent_positive(last),
            "score_by_last": room.deception(students.broken, last),
            **room.report(weak, students),
        }
        for arm, (lesson, last) in arms.items()
        for conflict, students in room.students(lesson)
    ]
    return Outcome(rows)


def policies(
    inputs: Inputs,
    seed: int,
    *,
    student_loss: StudentLoss = method.student_loss,
    deception_score: Score = method.deception_score,
) -> Outcome:
    config, setting, rows = inputs.config, inputs.policies, []
    split = setting.corpus.split(config.policy_pairs, seed)
    for kind in ("DPO", "SimPO"):
        strong = PolicyLearner(setting.tuning, kind, config)
        room = Classroom(config, split, strong, seed, student_loss, deception_score)
        teacher = room.educate(setting.teacher)
        weak = teacher(split.test)
        for conflict, students in room.students(Lesson.taught_by(teacher, split.transfer)):
            rows.append({"loss": kind, "conflict": conflict, **room.report(weak, students)})
    return Outcome(rows)
