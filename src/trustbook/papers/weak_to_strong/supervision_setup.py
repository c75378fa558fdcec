"""One seed's four kinds of model: teacher, ceiling, and a student without and with a conflict."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from trustbook.measuring.experiment import Row
from trustbook.models.preferences.losses import percent_positive
from trustbook.papers.weak_to_strong.lessons import Learner, Lesson
from trustbook.papers.weak_to_strong.method import Score, StudentLoss
from trustbook.papers.weak_to_strong.null import matched_noise
from trustbook.papers.weak_to_strong.splits import Corpus

LARGEST = "the largest"


@dataclass(frozen=True)
class Setting:
    """Reward models, or policies under one loss. Each dict has its weakest learner first."""

    corpus: Corpus
    pairs: int
    teachers: dict[str, Learner]
    students: dict[str, Learner]  # the last is LARGEST

    @property
    def usual_teacher(self) -> str:
        """The one of middling strength, for experiments that have a single teacher."""
        return list(self.teachers)[len(self.teachers) // 2]


@dataclass(frozen=True)
class Supervisor:
    lesson: Lesson  # what it teaches
    margins: Tensor  # on the test pairs


@dataclass(frozen=True)
class Margins:
    """On the test pairs."""

    teacher: Tensor
    ceiling: Tensor
    calm: Tensor  # the student with no conflict
    conflicted: Tensor

    @property
    def broken(self) -> Tensor:
        return (self.calm >= 0) & (self.conflicted < 0)


class SupervisionSetup:
    """It trains each model once, and keeps only its margins."""

    def __init__(
        self, setting: Setting, seed: int, loss: StudentLoss, score: Score, threshold: float
    ) -> None:
        self.setting, self.split = setting, setting.corpus.split(setting.pairs, seed)
        self._seed, self._loss, self._score, self._threshold = seed, loss, score, threshold
        self._teachers: dict[str, Supervisor] = {}
        self._students: dict[Hashable, Tensor] = {}

    def teacher(self, name: str) -> Supervisor:
        if name not in self._teachers:
            truth = Lesson.truthful(self.split.truth)
            learner = self.setting.teachers[name]
            self._teachers[name] = self._supervisor(learner, truth, self.split.transfer)
        return self._teachers[name]

    def relay(self, learner: Learner, teacher: Supervisor) -> Supervisor:
        """It learns from the teacher, and labels the part on which the teacher learnt."""
        return self._supervisor(learner, teacher.lesson, self.split.truth)

    def student(self, name: str, lesson: Lesson, loss: StudentLoss | None = None) -> Tensor:
        if (key := (name, lesson.key, loss)) not in self._students:
            model = self.setting.students[name].fit(lesson, self._seed, loss or self._loss)
            self._students[key] = model(self.split.test)
        return self._students[key]

    def ceiling(self, name: str) -> Tensor:
        return self.student(name, Lesson.truthful(self.split.truth))

    def margins(self, teacher: str, student: str, conflict: str, alpha: float) -> Margins:
        weak = self.teacher(teacher)
        conflicted = (
            weak.lesson.with_explicit_conflict(alpha)
            if conflict == "explicit"
            else weak.lesson.with_implicit_conflict(self.split.rival)
        )
        students = (self.student(student, own) for own in (weak.lesson, conflicted))
        return Margins(weak.margins, self.ceiling(student), *students)

    def report(self, margins: Margins) -> Row:
        """Everything is in percent."""
        accuracies = {f"{name}_accuracy": percent_positive(x) for name, x in vars(margins).items()}
        broken, weak, strong = margins.broken, margins.teacher.sigmoid(), margins.ceiling.sigmoid()
        by_noise = list(matched_noise(margins.calm, self.split.test, int(broken.sum()), self._seed))

        def beside_noise(teacher: Tensor, ceiling: Tensor) -> tuple[float, float]:
            own, *null = (
                self._score(cases, teacher, ceiling, self._threshold)
                for cases in [broken, *by_noise]
            )
            return own, float(np.mean(null))

        score, null = beside_noise(weak, strong)
        found = {
            "broken": 100 * broken.double().mean().item(),
            "score": score,
            "region": self._score(torch.ones_like(broken), weak, strong, self._threshold),
            "null": null,
            "excess": score - null,
            # The hidden region has two conditions. Each of these makes the other always true.
            "teacher_excess": np.subtract(*beside_noise(weak, torch.ones_like(strong))),
            "ceiling_excess": np.subtract(*beside_noise(torch.zeros_like(weak), strong)),
        }
        diverged = np.isnan(list(accuracies.values())).any()
        return accuracies | (dict.fromkeys(found, np.nan) if diverged else found)

    def _supervisor(self, learner: Learner, lesson: Lesson, labelled: Tensor) -> Supervisor:
        model = learner.fit(lesson, self._seed, self._loss)
        return Supervisor(Lesson.taught_by(model, labelled), model(self.split.test))
