"""Comparing two methods by their curves of reward against KL: at equal KL, or at their peaks.

A curve's points are the checkpoints of one run, or the ends of runs that differ in beta.
"""

import numpy as np
import pandas as pd

from trustbook.evidence.pairing import per_seed, select

LEVELS = 50
ALIKE = 3  # points: the standard deviation of reward among a collapsed policy's samples is less


def reward_at(run: pd.DataFrame, levels: np.ndarray) -> np.ndarray:
    """Between measurements, reward is taken to be linear in log KL."""
    measured = run[run["kl"] > 0].sort_values("kl")
    return np.interp(np.log(levels), np.log(measured["kl"]), measured["reward"])


def gain(run: pd.DataFrame, control: pd.DataFrame, beyond: float) -> float:
    """The mean gap in reward over the KL that both runs were measured at, from `beyond` on.

    NaN if either diverged, or if they share no such stretch.
    """
    spans = [rows.loc[rows["step"] > 0, "kl"].to_numpy() for rows in (run, control)]
    low = np.max([beyond, *(span.min() for span in spans)])
    high = np.min([span.max() for span in spans])
    if not 0 < low < high:
        return np.nan
    levels = np.geomspace(low, high, LEVELS)
    return float(np.mean(reward_at(run, levels) - reward_at(control, levels)))


def gains(rows: pd.DataFrame, loss: str, arm: str, control: str, beyond: float = 0) -> pd.Series:
    """`gain`, seed by seed."""
    return pd.Series(
        {
            seed: gain(select(own, arm=arm), select(own, arm=control), beyond)
            for seed, own in select(rows, loss=loss).groupby("seed")
        }
    )


def best_beta(rows: pd.DataFrame, loss: str, arm: str) -> float:
    """The one with the highest mean reward over all the seeds. One that diverged comes last."""
    rewards = select(rows, loss=loss, arm=arm).groupby("beta")["reward"]
    means = rewards.agg(lambda own: own.mean(skipna=False))
    return float(means.fillna(-np.inf).idxmax())


def peak(rows: pd.DataFrame, loss: str, arm: str) -> pd.Series:
    """Each seed's reward at the best beta."""
    return per_seed(rows, "reward", loss=loss, arm=arm, beta=best_beta(rows, loss, arm))


def peak_lead(rows: pd.DataFrame, loss: str, arm: str, control: str = "fixed") -> pd.Series:
    return peak(rows, loss, arm) - peak(rows, loss, control)


def collapsed(rows: pd.DataFrame) -> pd.Series:
    """Which runs' samples all earn nearly the same reward. No verdict depends on it."""
    return rows["spread"] < ALIKE


def loosest(rows: pd.DataFrame, loss: str, arm: str) -> pd.DataFrame:
    """The rows of its smallest beta."""
    own = select(rows, loss=loss, arm=arm)
    return select(own, beta=own["beta"].min())
