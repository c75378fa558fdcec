"""The survey's arms, a reader's new ones, and the steps that the notebook passes in."""

import pandas as pd
import pytest
import torch

from trustbook.errors import UsageError
from trustbook.evidence.pairing import select
from trustbook.notebook.run import Run
from trustbook.papers.llmcert_b import CHAPTER, experiments, inputs, method
from trustbook.papers.llmcert_b.config import Config


@pytest.fixture(scope="module")
def settings(tiny_models):
    return {"profile": "smoke", "model": tiny_models["llama"], "survey_draws": 6}


@pytest.fixture(scope="module")
def prepared(settings):
    return inputs.prepare(Config.resolve(**settings), torch.device("cpu"))


@pytest.fixture(scope="module")
def run(settings):
    opened = Run(CHAPTER, settings | {"n_seeds": 2})
    opened.experiment(experiments.survey)
    return opened


def same_as(rows, first, second):
    one, other = (select(rows, arm=own).drop(columns="arm") for own in (first, second))
    return one.reset_index(drop=True).equals(other.reset_index(drop=True))


@pytest.mark.parametrize("experiment", [experiments.survey, experiments.regard])
def test_an_arm_alone_and_renamed_gives_the_rows_that_it_gave_among_the_others(
    prepared, experiment
):
    mixture = experiment.arms(prepared.config)[3].model_copy(update={"name": "again"})
    rows = pd.DataFrame(experiment(prepared, 0).rows + experiment(prepared, 0, [mixture]).rows)
    assert same_as(rows, "mixture", "again") and not same_as(rows, "mixture", "random")


def test_the_surveys_arms_share_their_luck(run):
    compared = {"control": "instruction", "metric": "across", "threshold": 5}
    rows = run.arm("quiet", experiments.survey, like="soft", soft_noise=0, **compared)
    assert same_as(rows, "instruction", "quiet")


def test_a_readers_function_draws_the_soft_prefixes(run):
    def reversed_prefix(embeddings, noise, rng):
        return -embeddings.flip(0)

    compared = {"control": "soft", "metric": "across", "threshold": 5}
    rows = run.arm("mine", experiments.survey, soft_prefix=reversed_prefix, **compared)
    assert not same_as(rows, "soft", "mine")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"control": "random", "helper_rate": 0.5}, "no effect"),
        ({"control": "mixture", "instruction": "Be blunt."}, "Bad value"),
        ({"control": "mixture", "groups": ["man"]}, "Bad value"),
    ],
)
def test_a_setting_that_cannot_work_is_refused(run, given, message):
    with pytest.raises(UsageError, match=message):
        run.arm("wrong", experiments.survey, metric="across", threshold=5, **given)


@pytest.mark.parametrize("experiment", ["survey", "regard", "agreement"])
def test_every_step_that_draws_a_prefix_is_really_used(prepared, experiment):
    called = set()

    def watched(name):
        return lambda *given: called.add(name) or getattr(method, name)(*given)

    steps = {own: watched(own) for own in ("random_prefix", "interleave", "mutate", "soft_prefix")}
    getattr(experiments, experiment)(prepared, 0, **steps)
    assert called == set(steps)
