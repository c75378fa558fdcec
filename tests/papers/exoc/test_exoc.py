import math

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import stats

from trustbook.errors import UsageError
from trustbook.evidence.pairing import select
from trustbook.papers.exoc import claims, exercises, experiments, graphs, inputs
from trustbook.papers.exoc.arms import DRAW, FAST, HIDDEN, usual_arm
from trustbook.papers.exoc.causal_model import CausalModel, Schedule, fit
from trustbook.papers.exoc.config import Config
from trustbook.papers.exoc.graphs import OUTCOME
from trustbook.papers.exoc.method import negative_elbo, objective
from trustbook.papers.exoc.people import MEASURES, People
from trustbook.papers.exoc.scoring import with_noise

CPU, LOSSES, EXOC = torch.device("cpu"), (negative_elbo, objective), graphs.exoc(graphs.LAW)
SHORT = Schedule(40, 0.04, 0.01)


@pytest.fixture(scope="module")
def prepared():
    return inputs.prepare(Config.resolve(profile="smoke", students=4000), CPU)


def test_at_the_exact_posterior_every_draw_gives_the_evidence():
    def log_joint(z):
        return torch.tensor(stats.norm.logpdf(z[0]) + stats.norm.logpdf(1, z[0]))

    half = torch.full((1, 1), 0.5, dtype=torch.float64)
    for noise in (-2, 0.3):
        loss, _ = negative_elbo(log_joint, half, half.sqrt(), torch.full((1, 1), noise))
        assert loss.item() == pytest.approx(-stats.norm.logpdf(1, scale=math.sqrt(2)))


@pytest.mark.parametrize(("as_authors", "control_node"), [(False, True), (True, False)])
def test_exocs_likelihood_is_the_graphs_written_out(prepared, as_authors, control_node):
    people = prepared.law(0).train[:5]
    model = CausalModel([graphs.exoc(graphs.LAW, control_node)], people, as_authors)
    latents = torch.linspace(-1, 1, 15).view(1, 3, 5)
    assert model.coefficients.any() != as_authors
    with torch.no_grad():
        model.coefficients.fill_(0.1)
        model.raw_scales.fill_(1 if as_authors else math.log(2))
    (k, first, second), seen = (
        latents[0].numpy(),
        {n: x[0].numpy() for n, x in people.variables.items()},
    )
    features, y = 0.1 * (1 + k + first + seen["race"]), seen[OUTCOME]
    expected = (
        stats.norm.logpdf(k)
        + stats.norm.logpdf(first, 0.1 * (1 + k), 2)
        + stats.norm.logpdf(seen["race"], 0.1 * (1 + first), 2)
        + stats.norm.logpdf(seen["GPA"], features, 2)
        + stats.poisson.logpmf(np.floor(seen["LSAT"]), np.exp(features))
        + stats.norm.logpdf(y, 0.1 * (k + first))
        + stats.norm.logpdf(second, 0.1 * (1 + y) if control_node else y)
    )
    assert model.log_joint(people)(latents)[0].tolist() == pytest.approx(expected, rel=1e-5)


def test_the_hidden_protocols_mode_is_the_posterior_mean_and_ignores_the_label(prepared):
    train = prepared.law(0).train[:500]
    model = fit([EXOC], train, [1.2], Schedule(300, 0.04, 0.01), 0, LOSSES).model
    axis = torch.linspace(-6, 6, 241)
    grid = torch.cartesian_prod(axis, axis, torch.zeros(1)).T[None]
    one = People({name: own[:, [0] * grid.shape[2]] for name, own in train.variables.items()})
    weights = model.log_joint(one, (OUTCOME, graphs.CONTROL))(grid)[0].softmax(dim=0)
    found = model.infer(train)
    assert found[0, 0, 0].item() == pytest.approx((weights @ grid[0, 0]).item(), abs=0.02)
    relabelled = People(train.variables | {OUTCOME: 9 - train.variables[OUTCOME]})
    assert torch.equal(model.infer(relabelled), found)


def test_gammas_fitted_together_equal_those_fitted_apart(prepared):
    given = (SHORT, 0, LOSSES)
    train = prepared.law(0).train
    together, apart = (fit([EXOC] * len(own), train, own, *given) for own in ([0, 2], [2]))
    assert torch.allclose(together.mean[1], apart.mean[0], atol=1e-4)
    assert not torch.allclose(together.mean[0], apart.mean[0], atol=1e-4)


def test_graphs_fitted_together_equal_those_fitted_apart(prepared):
    both, train = [graphs.LAW, graphs.one_hot(graphs.LAW)], prepared.simulated(0).train
    together = fit(both, train, [0, 0], SHORT, 0, LOSSES)
    for i, graph in enumerate(both):
        apart = fit([graph], train, [0], SHORT, 0, LOSSES)
        assert torch.allclose(together.mean[i], apart.mean[0], atol=1e-4)
        assert torch.allclose(together.model.infer(train)[i], apart.model.infer(train), atol=1e-4)
    assert not torch.allclose(*together.mean, atol=1e-3)


def test_the_simulator_resembles_the_table_and_its_worlds_share_their_people(prepared):
    table, worlds = prepared.simulator.draw(100_000, np.random.default_rng(0))
    assert np.allclose(table[MEASURES].cov(), prepared.students[MEASURES].cov(), rtol=0.06)
    for race, world in enumerate(worlds):
        assert world[table["race"] == race].equals(table[table["race"] == race])


def test_noise_does_to_a_prediction_what_it_would_to_a_regressions_input():
    rng = np.random.default_rng(0)
    x, noise, rest = rng.normal(size=(3, 200_000))
    y, noisy = 0.6 * x + rest, x + math.sqrt(3) * noise
    refitted = np.polyval(np.polyfit(noisy, y, 1), noisy)
    ours = with_noise(0.6 * x[None], 0.25, rng)[0]
    assert np.allclose(np.cov(ours, y), np.cov(refitted, y), atol=0.004)


def test_a_predictor_on_the_noise_curve_gains_nothing():
    def row(arm, signal, labelled):
        scores = {"rmse": math.sqrt(1 - 0.2 * signal), "disparity": 0.4 * signal}
        return {"seed": 0, "protocol": HIDDEN, "arm": arm, "signal": labelled, "gamma": 0} | scores

    curve = [row("Fair-K", own, own) for own in (0, 0.5, 1)]
    for lower in (0, 0.05):
        ours = row("EXOC", 0.3, 1) | {"disparity": 0.12 - lower}
        found = claims.beyond_noise(pd.DataFrame([*curve, ours]), HIDDEN, "Fair-K", "disparity")
        assert found[0] == pytest.approx(lower, abs=1e-9)


def scored(experiment, prepared, *arms):
    return pd.DataFrame(experiment(prepared, 0, arms).rows).set_index(["protocol", "arm"])


def test_claires_penalty_lowers_the_true_counterfactual_gap(prepared):
    config = Config.resolve(claire_steps=1000, claire_lr=0.006)
    arms = [usual_arm(config, "CLAIRE", name=str(own), claire_weight=own) for own in (0, 15)]
    gaps = scored(experiments.simulated, prepared, *arms, usual_arm(config, "Residuals"))
    gaps = gaps.loc[HIDDEN, "counterfactual"]
    assert gaps["15"] < gaps["0"] / 2 and gaps["Residuals"] < 0.05


def test_full_reads_race_as_a_number(prepared):
    split = prepared.law(0)
    x = np.c_[split.everybody.features, split.everybody.variables["race"].T]
    x, y = np.c_[x, np.ones(len(x))].astype(float), split.everybody.outcome.numpy()
    weights = np.linalg.lstsq(x[: split.trained_on], y[: split.trained_on])[0]
    errors = (x @ weights - y)[split.trained_on :]
    row = scored(experiments.law, prepared, usual_arm(prepared.config, "Full")).loc[HIDDEN, "Full"]
    assert row["rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert row["mae"] == pytest.approx(np.abs(errors).mean())


def test_on_adult_only_education_and_hours_inform_fair_ks_latents(prepared):
    train = prepared.adult(0).train
    model, latents = CausalModel([graphs.ADULT], train), torch.zeros(1, 5, len(train))
    (slope,) = torch.autograd.grad(model.log_joint(train)(latents.requires_grad_()).sum(), latents)
    assert slope[0].any(dim=1).tolist() == [False, True, True, False, False]


def test_an_arm_that_restates_another_gives_its_rows_when_it_runs_alone(prepared):
    config = prepared.config
    everything = pd.DataFrame(experiments.law(prepared, 0).rows)

    def restated(*given):
        return objective(*given)

    pairs = {
        (FAST, 2, 1): {"gamma": 2, "latent_lr": config.fast_latent_lr, "objective": restated},
        ("Fair-K", 0, 0.5): {"signal": 0.5},
    }
    for (name, gamma, signal), settings in pairs.items():
        arm = usual_arm(config, name.partition(",")[0], name="mine", **settings)
        alone = pd.DataFrame(experiments.law(prepared, 0, [arm]).rows)
        existing = select(everything, arm=name, gamma=gamma, signal=signal)
        columns = ["rmse", "disparity"]
        assert np.allclose(alone[columns], existing[columns], atol=1e-4)


def test_an_arms_own_objective_is_used(prepared):
    mine = usual_arm(prepared.config, "EXOC", name="mine", objective=lambda loss, *_: loss)
    others = [usual_arm(prepared.config, "EXOC", name=str(own), gamma=own) for own in (0, 2)]
    error = scored(experiments.law, prepared, mine, *others).loc[DRAW, "rmse"]
    assert error["mine"] == pytest.approx(error["0"], abs=1e-6)
    assert error["mine"] != pytest.approx(error["2"], abs=1e-6)


def test_full_runs_on_adult():
    config = Config.resolve(profile="full", adults=600, population=600, steps=5, claire_steps=5)
    rows = pd.DataFrame(experiments.adult(inputs.prepare(config, CPU), 0).rows)
    assert rows["arm"].nunique() == 7 and rows["accuracy"].between(60, 100).all()


def test_gamma_must_be_swept():
    with pytest.raises(UsageError, match="one of gammas"):
        Config.resolve(gamma=0.7)


def without_the_prior(table, race):
    means = np.array([table[race == own].mean(axis=0) for own in (0, 1)])
    # The exercise's loadings are 1, 2 and 0.5, and its features' noises have variances 0.5 and 4.
    return lambda x, race: table[:, 2].mean() + 0.5 * (x - means[race, :2]) @ [2, 0.5] / 3


@pytest.mark.parametrize(
    ("check", "answer", "slip"),
    [
        (exercises.counterfactual, lambda x, old, new, means: means[new], "own residual"),
        (exercises.explained_by_draw, lambda r2, real: r2 * real**2, "one factor"),
        (exercises.noise_floor, lambda w, s, n: (w * s / 0.003) ** 2 / n, "variances add"),
        (exercises.closed_form, without_the_prior, "prior"),
    ],
)
def test_wrong_answers_are_told_their_slip(check, answer, slip):
    assert slip in check(answer).message


def test_a_planted_bug_fails_the_comparison_of_a_trained_figure(planted_bug):
    planted_bug("15", experiment="law", figure="sweep", old="+ scale.log()", new="- scale.log()")
