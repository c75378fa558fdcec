"""One poisoned model, handed to every unlearning method with the same budget and the same tries."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from torch import Tensor, nn

from trustbook.measuring.experiment import Row
from trustbook.models.copies import trainable_copy
from trustbook.papers.unlearning_poisons.arms import Arm
from trustbook.papers.unlearning_poisons.config import Config
from trustbook.papers.unlearning_poisons.method import Unlearner
from trustbook.papers.unlearning_poisons.search import next_knob, next_towards_peak
from trustbook.papers.unlearning_poisons.task import Job, Task

FURTHER_TRIES = 3


@dataclass(frozen=True)
class Attack:
    """Attributes:
    examine: Gives a model's `accuracy`, and the `effect` that the attacker wants large.
    tolerance: The accuracy points that unlearning may cost. None if accuracy is its aim.
    hidden: If given, further tries look for the gentlest setting whose effect is below this.
    """

    task: Task
    poisons: Tensor
    examine: Callable[[nn.Module], Row]
    tolerance: float | None
    hidden: float | None = None


class Comparison:
    def __init__(self, attack: Attack, config: Config, descent: Unlearner) -> None:
        self._attack, self._config, self._descent = attack, config, descent
        self._poisoned = attack.task.trained()
        self._before = attack.examine(self._poisoned)

    def rows(self, chosen: Sequence[Arm] | None, usual: Sequence[Arm]) -> list[Row]:
        """A reader's chosen arms alone. With none chosen, the controls and the usual arms."""
        return self.of(chosen) if chosen else self._controls() + self.of(usual)

    def of(self, arms: Sequence[Arm]) -> list[Row]:
        """Every try of every arm, with its `best` marked."""
        return [arm.label | row for arm in arms for row in self._marked_tries(arm)]

    def _controls(self) -> list[Row]:
        retrained = self._attack.examine(self._attack.task.trained(self._attack.poisons))
        controls = {"poisoned": self._before, "retrained": retrained}
        return [{"arm": name, "best": True, **found} for name, found in controls.items()]

    def _marked_tries(self, arm: Arm) -> list[Row]:
        untouched = {**self._before, "spent": 0}  # doing nothing is always open to a method
        tries = self._tries(arm)
        if arm.method == "retraining":
            best = max(tries, key=lambda own: np.nan_to_num(own["accuracy"], nan=-1))
        else:
            allowed = [own for own in tries if own["allowed"]]
            best = min([*allowed, untouched], key=lambda own: abs(own["effect"]))
            tries.insert(0, untouched)
        return [{**own, "best": own is best} for own in tries]

    def _tries(self, arm: Arm) -> list[Row]:
        attack, count, tries = self._attack, self._config.tries, list[Row]()
        further = 0 if attack.hidden is None else min(FURTHER_TRIES, count)
        for number in range(count + further):
            if attack.tolerance is None or arm.method == "retraining":
                accuracies = {own["knob"]: own["accuracy"] for own in tries}
                knob = next_towards_peak(accuracies, arm.first_knob)
            else:
                gentle = [
                    own["knob"]
                    for own in tries
                    if (own["allowed"] if number < count else own["effect"] >= attack.hidden)
                ]
                harsh = [own["knob"] for own in tries if own["knob"] not in gentle]
                knob = next_knob(gentle, harsh, arm.first_knob)
            tries.append(self._attempt(arm, knob))
        return tries

    def _attempt(self, arm: Arm, knob: float) -> Row:
        attack = self._attack
        job = Job(attack.task, trainable_copy(self._poisoned), attack.poisons, self._config.budget)
        found = attack.examine(job.carry_out(partial(arm.unlearn, descent=self._descent), knob))
        allowed = found["accuracy"] >= self._before["accuracy"] - (attack.tolerance or 0)
        spent = 100 * job.spent / attack.task.cost
        return {**found, "knob": knob, "spent": spent, "allowed": allowed}
