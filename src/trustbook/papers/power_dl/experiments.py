"""One function for each section of the notebook. Shortfalls are in percentage points."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import torch
from scipy import stats
from torch import Tensor

from trustbook.measuring.alignment.agreement import agreement
from trustbook.measuring.alignment.task import Inputs, Task
from trustbook.measuring.arms import compares
from trustbook.measuring.experiment import Outcome
from trustbook.models.preferences.losses import percent_positive
from trustbook.models.preferences.policies import Policy
from trustbook.models.preferences.training import steps_for
from trustbook.papers.power_dl import bandits, entropy, method, text
from trustbook.papers.power_dl.bandits import BASELINES, INSTANCES
from trustbook.papers.power_dl.config import Config
from trustbook.papers.power_dl.method import Power, Relabel

FIXED_SHARE, HARM = 0.1, 5
LARGE_BETA = 2.0
WIN_RATE, PAIR_SHARES, PAIR_STEPS = 0.9, (0.01, 0.1, 1.0), 3000


def first_look(inputs: Inputs[Config], seed: int) -> Outcome:
    """DPO on one unlucky dataset of each kind, with the usual pair at its expected counts."""
    rows = []
    for name, instance in INSTANCES.items():
        usual = inputs.config.comparisons - 1
        wins = round(usual * instance.chances(rare=0)[0])
        counts = torch.tensor([[wins, usual - wins, 0, 0]], dtype=torch.float64)
        counts[0, instance.fluke] = 1
        ((learnt,),) = bandits.minimise([BASELINES["DPO"]], instance, counts)
        for stage, theta in {"before": instance.start, "after": learnt}.items():
            for choice, probability in enumerate(theta.softmax(dim=0).tolist(), start=1):
                row = {"instance": name, "stage": stage, "choice": choice}
                rows.append({**row, "probability": 100 * probability})
    return Outcome(rows)


def hacking(inputs: Inputs[Config], seed: int) -> Outcome:
    """Each loss at its minimum, as the data grows. In the control, C's share stays fixed."""
    config, rng, rows = inputs.config, np.random.default_rng(seed), []
    settings = [
        (size, coverage, rare)
        for size in config.sizes
        for coverage, rare in {"rare": 1 / size, "fixed": FIXED_SHARE}.items()
    ]
    for name, instance in INSTANCES.items():
        drawn = [instance.draw(config.datasets, size, rare, rng) for size, _, rare in settings]
        unlimited = torch.tensor(instance.chances(FIXED_SHARE))[None]
        best = bandits.minimise([*BASELINES.values()], instance, torch.cat([*drawn, unlimited]))
        *found, unavoidable = instance.shortfall(best).split(config.datasets, dim=1)
        for (size, coverage, rare), counts, by_loss in zip(settings, drawn, found, strict=True):
            unlucky = instance.unlucky(counts)
            chance = stats.binom.pmf(1, size, rare) / (1 + np.e)
            misled = instance.upset(counts) & (by_loss > unavoidable + HARM)
            for arm, shortfalls, own in zip(BASELINES, by_loss, misled, strict=True):
                row = {"instance": name, "size": size, "coverage": coverage, "arm": arm}
                row |= {
                    "misled": 100 * own.double().mean().item(),
                    "unlucky": 100 * unlucky.double().mean().item(),
                    "chance": 100 * chance,
                    "least": shortfalls[unlucky].min().item() if unlucky.any() else np.nan,
                    "least_overall": shortfalls.min().item(),
                }
                rows.append(row)
    return Outcome(rows)


def weighted_entropy(inputs: Inputs[Config], seed: int, *, power: Power = method.power) -> Outcome:
    """Whether POWER's margins, at the best policy, give back the differences in reward."""
    rng, beta = np.random.default_rng(seed), 2.0
    rewards, lengths = rng.uniform(0, 1, 4), rng.permutation([1.0, 2.0, 3.0, 5.0])
    log_probs = np.log(entropy.best_policy(rewards, 1 / lengths, beta))
    pairs = torch.combinations(torch.arange(4))
    wanted = torch.tensor(rewards)[pairs] @ torch.tensor([1.0, -1.0]).double()
    rows = []
    for arm, shift in {"POWER": 0, "without the +1": 1}.items():
        scores, sizes = (torch.tensor(x)[pairs] for x in (log_probs - shift, lengths))
        _, margins = power(scores, sizes, torch.ones(len(pairs)), beta, 0.0)
        rows.append({"arm": arm, "error": (margins - wanted).abs().max().item()})
    return Outcome(rows)


def one_pair(
    inputs: Inputs[Config],
    seed: int,
    *,
    power: Power = method.power,
    relabel: Relabel = method.relabel,
) -> Outcome:
    """A margin `d` that starts at zero, and a pair whose first choice wins nine times in ten."""
    settings = list(product((0.0, max(inputs.config.gammas)), PAIR_SHARES))
    gamma, share = torch.tensor(settings, dtype=torch.float64).T
    rates = gamma.new_tensor([WIN_RATE, 1 - WIN_RATE])
    sides = gamma.new_tensor([[0.5, -0.5], [-0.5, 0.5]])
    d, labels, path, beliefs = torch.zeros_like(gamma), gamma.new_ones(len(gamma), 2), [], []
    for _ in range(PAIR_STEPS):
        path.append(d.detach())
        beliefs.append(rates[0] * labels[:, 0] + rates[1] * (1 - labels[:, 1]))
        log_probs = d.requires_grad_()[:, None, None] * sides
        losses, margins = power(log_probs, torch.ones_like(sides), labels, 1.0, 0.0)
        (gradient,) = torch.autograd.grad((share * (losses @ rates)).sum(), d)
        d = d.detach() - bandits.STEP_SIZE * gradient
        labels = relabel(labels, margins, gamma[:, None]).detach()
    margin, belief = torch.stack(path), torch.stack(beliefs)
    kept: Tensor = gamma * margin + bandits.STEP_SIZE * share * belief
    drift = (kept - kept[0]).abs().amax(dim=0)
    rows = [
        {"gamma": g, "share": s, "margin": margin[-1, i].item(), "drift": drift[i].item()}
        for i, (g, s) in enumerate(settings)
    ]
    return Outcome(rows, {"margin": margin.numpy(), "belief": belief.numpy()})


def repairs(
    inputs: Inputs[Config],
    seed: int,
    *,
    power: Power = method.power,
    relabel: Relabel = method.relabel,
) -> Outcome:
    """Every η with every γ. The control stops plain training after 1 / γ steps."""
    config, rng, rows = inputs.config, np.random.default_rng(seed), []
    settings = list(product((0.0, *sorted(set(config.etas))), (0.0, *sorted(set(config.gammas)))))
    eta, gamma = torch.tensor(settings, dtype=torch.float64).T
    early = min(round(1 / max(config.gammas)), config.bandit_steps)
    size = config.comparisons
    drawn = [own.draw(config.datasets, size, 1 / size, rng) for own in INSTANCES.values()]
    starts = [own.start.expand(config.datasets, 3) for own in INSTANCES.values()]
    problems = torch.cat([torch.cat(starts), torch.cat(drawn)], dim=1)
    distinct, places = problems.unique(dim=0, return_inverse=True)
    path, ends = bandits.descend(distinct[:, :3], distinct[:, 3:], eta, gamma, power, relabel), {}
    for step, theta in zip(range(1, config.bandit_steps + 1), path, strict=False):
        if step == early:
            ends["stopped early", 0.0, 0.0] = theta[0]
    ends |= {("trained", *setting): own for setting, own in zip(settings, theta, strict=True)}
    each = zip(INSTANCES.items(), drawn, places.split(config.datasets), strict=True)
    for (name, instance), counts, own in each:
        for (arm, *setting), end in ends.items():
            shortfalls = instance.shortfall(end[own])
            row = {"instance": name, "arm": arm, "eta": setting[0], "gamma": setting[1]}
            unlucky = shortfalls[instance.unlucky(counts)].mean().item()
            rows.append({**row, "overall": shortfalls.mean().item(), "unlucky": unlucky})
    return Outcome(rows)


def gold_agreement(inputs: Inputs[Config], seed: int) -> Outcome:
    """Whether the gold reward prefers the chosen responses too."""
    return Outcome([agreement(inputs, seed)])


@compares(text.text_arms)
def language_model(
    inputs: Inputs[Config],
    seed: int,
    arms: Sequence[text.Arm] | None = None,
    *,
    power: Power = method.power,
    relabel: Relabel = method.relabel,
) -> Outcome:
    """Every loss on clean labels and on noisy ones, from one supervised model."""
    config, task = inputs.config, Task(inputs, seed)
    steps = steps_for(config.epochs, config.train_pairs, config.batch)
    labels = torch.ones(config.train_pairs, device=inputs.device)

    def trained(arm: text.Arm, noise: float) -> Policy:
        if arm.loss == "none":
            return task.start
        pairs, _ = text.mislabel(task.train, noise, seed)
        loss, reference = arm.new_loss(labels, power, relabel), task.fixed_reference
        *_, (_, policy) = task.align(loss, steps=steps, lr=arm.lr, reference=reference, pairs=pairs)
        return policy

    runs = [(arm, noise) for arm in arms or text.text_arms(config) for noise in arm.noises]
    runs.sort(key=lambda run: (run[0].loss == "none", run[1]))
    stages = ((arm.label | {"noise": noise}, trained(arm, noise)) for arm, noise in runs)
    return Outcome(task.measure(stages)[0])


def label_paths(
    inputs: Inputs[Config],
    seed: int,
    *,
    power: Power = method.power,
    relabel: Relabel = method.relabel,
) -> Outcome:
    """POWER-DL's labels after each epoch of noisy data, at the tuned β and at a large one."""
    config, task = inputs.config, Task(inputs, seed)
    epoch = steps_for(1, config.train_pairs, config.batch)
    noisy, flipped = text.mislabel(task.train, config.noise, seed)
    rows, paths = [], []
    for beta in (config.beta, LARGE_BETA):
        labels = torch.ones(len(noisy), device=inputs.device)
        loss = text.LabelledLoss(labels, beta, config.eta, config.gamma, power, relabel)
        training = task.align(loss, steps=config.epochs * epoch, lr=config.lr, pairs=noisy)
        path = torch.stack([labels.clone() for step, _ in training if step % epoch == 0]).cpu()
        bad, good = path[-1, flipped], path[-1, ~flipped]
        row = {"beta": beta, "clean": good.mean().item(), "flipped": bad.mean().item()}
        rows.append({**row, "told_apart": percent_positive(good - bad[:, None])})
        paths.append(path.numpy())
    return Outcome(rows, {"labels": np.stack(paths), "flipped": flipped})
