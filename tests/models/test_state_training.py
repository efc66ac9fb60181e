import json
from dataclasses import replace

import numpy as np
import pytest
import torch

from costwall.core.errors import InputError
from costwall.core.trading.settings import BookSettings
from costwall.evaluation.ledger import read_trials
from costwall.models.registry import Registry
from costwall.models.state.objectives import OBJECTIVES, LossTarget, soft_top_k, top_k
from costwall.replay.synthetic_file import write_days
from costwall.research.results import latest_results, save
from costwall.research.state.descent import sampled_loss
from costwall.research.state.ensembles import Plan, calibrate, fit_ensembles
from costwall.research.state.examples import Day
from costwall.research.state.grading import GradedPicks, Picks, gate
from costwall.research.state.learners import Recipe
from costwall.research.state.study import study_state
from costwall.research.state.tables import HeldOut
from costwall.research.state.training import choose_book, split_examples
from costwall.research.training.pipeline import Incumbent
from support.state_models import BOOK, TINY, OneProcess, examples, market, train


def picks(rng, net_bps, days=20, market_bps=30):
    """Eight picks a day that share the market's move, against a wall of 5 bps."""
    moves = 5 + net_bps + rng.normal(0, market_bps, (days, 1)) + rng.normal(0, 50, (days, 8))
    return GradedPicks([Picks(day, np.full(8, 5.0), ic=0.9) for day in moves])


def test_soft_top_k_matches_the_worked_example():
    scores = torch.tensor([-4.5951, -2.1972, -3.1781, 0, -1.1527], requires_grad=True)
    members = soft_top_k(scores, 3)
    loss = -members @ torch.tensor([10.0, -20, 5, 30, -5]) / 3
    loss.backward()
    assert members.tolist() == pytest.approx([0.1462, 0.6531, 0.4139, 0.9443, 0.8426], abs=1e-4)
    assert loss.item() == pytest.approx(-4.861237, abs=1e-4)
    gradient = [-0.47765, 1.39839, -0.52415, -0.55215, 0.15555]
    assert scores.grad.tolist() == pytest.approx(gradient, abs=1e-4)


@pytest.mark.parametrize("sides", [(1,), (-1,), (1, -1)])
@pytest.mark.parametrize("objective", OBJECTIVES.values())
def test_every_objective_prefers_the_true_order(objective, sides):
    moves = torch.linspace(-2, 2, 50)
    target = LossTarget(moves, torch.full((50,), 0.2), 2, sides)
    assert objective(moves, target) < objective(moves * 0, target) < objective(-moves, target)


@pytest.mark.parametrize("side", [1, -1])
def test_top_k_would_rather_pick_the_cheaper_of_two_equal_movers(side):
    walls = torch.linspace(0.1, 1, 40)
    target = LossTarget(torch.zeros(40), walls, 2, (side,))
    assert top_k(-side * walls, target) < top_k(side * walls, target)


def test_the_sampled_gradient_is_on_average_the_whole_one():
    torch.manual_seed(0)
    network = torch.nn.Sequential(torch.nn.Linear(4, 1, bias=False), torch.nn.Flatten(0))
    inputs = torch.randn(1000, 4)
    target = LossTarget(inputs[:, 0] + torch.randn(1000), torch.rand(1000), 8, (1,))

    def gradient(loss):
        return torch.autograd.grad(loss, network[0].weight)[0]

    draws = torch.stack(
        [gradient(sampled_loss(network, top_k, inputs, target)) for _ in range(200)]
    )
    errors = draws.std(dim=0) / 200**0.5
    assert (errors > 0).all()
    assert ((draws.mean(dim=0) - gradient(top_k(network(inputs), target))).abs() < 4 * errors).all()


def test_calibration_finds_the_planted_bps_and_promises_next_to_nothing_for_noise():
    rng = np.random.default_rng(0)
    outputs = [rng.normal(3, 2, (1, 500)) for _ in range(30)]

    def expected_at_two_sigma(bps_per_sigma):
        moves = [bps_per_sigma * (day[0] - 3) / 2 + rng.normal(20, 50, 500) for day in outputs]
        calibration = calibrate(outputs, [Day(None, None, day, None) for day in moves], top=8)
        assert (np.diff(calibration.expected_bps(np.linspace(-9, 9, 50))) > 0).all()
        return calibration.expected_bps(calibration.signal(np.array([[7.0]]))).item()

    assert expected_at_two_sigma(15) == pytest.approx(30, abs=4)
    assert abs(expected_at_two_sigma(0)) < 3


def test_picks_that_only_break_even_pass_the_gate_at_most_one_time_in_twenty():
    rng = np.random.default_rng(0)
    assert np.mean([gate(picks(rng, 0)).passed for _ in range(400)]) <= 0.05
    assert np.mean([gate(picks(rng, 40)).passed for _ in range(50)]) > 0.9


def test_the_gate_needs_the_median_too_and_enough_days():
    jumps = GradedPicks(
        [Picks(np.array([400.0 + day, 0, 0]), np.full(3, 5.0), 0.9) for day in range(9)]
    )
    assert "median pick fell 5.0 bps short" in gate(jumps).reason
    assert "needs 5 held-out days" in gate(picks(np.random.default_rng(0), 900, days=4)).reason


def test_a_champion_that_cannot_be_compared_keeps_the_gate_shut():
    model = picks(np.random.default_rng(0), 100)
    assert "cannot score these days: no bid" in gate(model, Incumbent("c", "no bid")).reason
    assert "was not fitted on, and had 0" in gate(model, Incumbent("c", GradedPicks([]))).reason


def test_training_is_for_the_book_named_or_else_the_one_nearest_to_the_model():
    books = {"plain": BookSettings(strategy="fade")}
    assert choose_book(books, None, "m") == "plain"
    books |= {model: BookSettings(strategy="state", model=model) for model in ("other", "m")}
    assert [choose_book(books, None, model) for model in ("m", "new")] == ["m", "other"]
    assert choose_book(books, "plain", "m") == "plain"
    with pytest.raises(InputError, match="no book named 'plan'"):
        choose_book(books, "plan", "m")


def test_only_the_transformer_takes_an_objective():
    assert Recipe.of("ridge", "top_k", "small", 1) == Recipe("ridge")
    with pytest.raises(InputError, match="Leave out --objective"):
        Recipe.of("ridge", "ic", "full", 30)


def test_training_takes_most_of_a_planted_move_on_later_days(tmp_path):
    taught = examples(days=60, names=60, reversal=0.3)
    split = split_examples(taught)
    plan = Plan(Recipe(epochs=3), split, range(1))
    ensembles = fit_ensembles([plan], taught.days, taught.layout, BOOK, OneProcess(tmp_path))
    later = HeldOut.of(taught, split.test)
    planted_bps = later.baseline().together.mean_move_bps
    assert later.model(ensembles).together.mean_move_bps > 0.8 * planted_bps > 15


def test_a_better_model_replaces_the_champion_and_an_equal_one_does_not(tmp_path):
    registry, ridge = Registry(tmp_path), Recipe("ridge")
    backwards = train(tmp_path, "backwards", ridge, examples(reversal=-0.6))
    registry.promote(backwards.name)
    better = train(tmp_path, "better", ridge)
    assert (better.gate.passed, better.parent) == (True, "backwards")
    registry.promote("better")
    equal = train(tmp_path, "equal", ridge)
    assert "did not beat the champion, 'better'" in equal.gate.reason
    assert registry.names() == ["backwards", "better", "equal"]


def test_held_out_moves_reach_the_gate_and_never_the_weights(tmp_path):
    taught, rng = examples(), np.random.default_rng(0)
    first = split_examples(taught).test.start
    shuffled = [replace(day, move_bps=rng.permutation(day.move_bps)) for day in taught.days[first:]]
    honest = train(tmp_path, "honest", Recipe("lightgbm"))
    spoilt = replace(taught, days=taught.days[:first] + shuffled)
    other = train(tmp_path, "other", Recipe("lightgbm"), spoilt)
    assert other.hash == honest.hash and other.fingerprint != honest.fingerprint
    assert (honest.gate.passed, other.gate.passed) == (True, False)


def test_the_study_walks_forward_and_finds_which_inputs_hold_the_edge(tmp_path):
    with pytest.raises(InputError, match="Give more history"):
        study_state(examples(days=2), "test", TINY, 1, OneProcess(tmp_path))
    result = study_state(
        examples(days=46), "test", replace(TINY, epochs=1), 1, OneProcess(tmp_path)
    )
    walk, ablations = result.tables[0], result.tables[5]
    assert [row[0] for row in walk.rows[:6]] == [*OBJECTIVES, "ridge", "lightgbm"]
    assert "2023-11-01 to" in walk.title and "synthetic" in result.data
    assert min(ablations.rows, key=lambda row: row[-1])[0] == "economic"
    assert len(result.charts) == 8 and result.trials == read_trials(tmp_path).count
    for chart in result.charts:
        assert {len(series.values) for series in chart.series} == {len(chart.x)}
    save(result, tmp_path)
    assert latest_results(tmp_path) == [result]


def test_train_then_replay_from_the_command_line(tmp_path, costwall):
    write_days(market(), tmp_path / "m.parquet", None)
    cutoff, later = (str(market()[day].day) for day in (34, 35))
    (tmp_path / "config.toml").write_text('[books.b]\nstrategy = "state"\nmodel = "m"\ntop = 3')
    command = "train", "state", "m.parquet", "--learner", "ridge", "--seeds", 1, "--workers", 1
    printed = costwall(*command, "--name", "m", "--until", cutoff).stdout
    assert printed.startswith("m: On held-out days its picks moved a median")
    assert all(f"\n{row}" in printed for row in ("ridge", "lightgbm", "fade + 25% ridge", "fade "))

    assert "Pass --from" in costwall("replay", "m.parquet", "--to", cutoff, code=2).stderr
    costwall("replay", "m.parquet", "--from", later)
    assert len(json.loads(costwall("journal", "trades", "--format", "json").stdout)) == 15
