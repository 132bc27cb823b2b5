"""The search for cards against trying every card on every row."""

import itertools

import numpy as np
import pytest

from separatrix.core.clock import Clock
from separatrix.scorecards.solver import search
from separatrix.scorecards.solver.weights import WholeWeights


def solve(met, signed, k, max_points, length=6, seconds=None, threads=1):
    options = {"length": length, "clock": Clock(seconds), "threads": threads}
    return search.best_cards(met, signed, max_conditions=k, max_points=max_points, **options)


def every_card(met, signed, k, max_points):
    """(errors, size, sum of points, conditions) of each set's best card, if no part does as well."""
    values = [p for p in range(-max_points, max_points + 1) if p]
    best = {}
    for size in range(k + 1):
        points = np.array(list(itertools.product(values, repeat=size)), int)
        for chosen in itertools.combinations(range(met.shape[1]), size):
            scores = points @ met[:, chosen].T
            cuts = range(scores.min(), scores.max() + 2)
            errors = np.min([((scores >= cut) != (signed > 0)) @ np.abs(signed) for cut in cuts], axis=0)
            best[chosen] = (
                errors.min(),
                size,
                np.abs(points[errors == errors.min()]).sum(axis=1).min(),
                chosen,
            )
    return sorted(
        card
        for chosen, card in best.items()
        if not any(set(part) < set(chosen) and best[part][0] <= card[0] for part in best)
    )


def recount(card, met, signed):
    named = met[:, card.conditions] @ np.array(card.points, int) >= card.threshold
    return np.abs(signed)[named != (signed > 0)].sum()


def tied_table(seed):
    rng = np.random.default_rng(seed)
    rows, columns = rng.choice([6, 25, 70, 300]), rng.integers(1, 8)
    met = rng.random((rows, columns)) < rng.uniform(0.2, 0.8, columns)
    a, b = met[:, 0], met[:, -1]
    dependent = np.column_stack([a, ~b, a & b, a ^ b, a | ~a, a & ~a])
    met = rng.permutation(np.column_stack([met, dependent[:, rng.random(6) < 0.3]]), axis=1)[:, :9]
    score = met @ rng.normal(size=met.shape[1])
    positive = score + rng.choice([0, 0.5, 3]) * rng.normal(size=rows) > np.median(score)
    weights = rng.integers(1, rng.choice([2, 2, 5, 10**12]), rows) * (rng.random(rows) < 0.95)
    return met, np.where(positive, weights, -weights)


def assert_agrees(met, signed, k, max_points, **options):
    found, expected = solve(met, signed, k, max_points, **options), every_card(met, signed, k, max_points)
    near = [card for card in expected if 10 * card[0] <= 11 * expected[0][0]]
    assert [card[:4] for card in found.cards] == near[: options.get("length", 6)]
    assert found.is_complete and found.lower == expected[0][0]
    for card in found.cards:
        assert recount(card, met, signed) == card.errors
        assert all(0 < abs(p) <= max_points for p in card.points)
        assert sum(map(abs, card.points)) == card.sum_of_points


@pytest.mark.parametrize("seed", range(60))
def test_the_shortlist_is_that_of_trying_every_card(seed, monkeypatch):
    monkeypatch.setattr(search, "TASK_WORDS", [1, 1e9][seed % 2])
    monkeypatch.setattr(search, "GROUPED_FROM", [0, 0, 256][seed // 2 % 3])
    k, max_points = [(1, 3), (2, 5), (3, 3), (4, 2), (5, 1)][seed % 5]
    assert_agrees(*tied_table(seed), k, max_points, threads=1 + seed % 3, length=[6, 6, 1, 30][seed % 4])


@pytest.mark.parametrize("max_points", [1, 2, 3, 4, 5])
def test_points_too_small_for_a_threshold_function_leave_errors(max_points):
    met = np.array(list(itertools.product([False, True], repeat=5)))
    signed = np.where(met @ [5, -4, 3, 2, -2] >= 3, 1, -1)
    assert_agrees(met, signed, 5, max_points)
    assert (solve(met, signed, 5, max_points).lower == 0) == (max_points == 5)


@pytest.mark.parametrize(("k", "max_points"), [(6, 2), (7, 1)])
def test_more_than_five_conditions(k, max_points):
    rng = np.random.default_rng(k)
    met = rng.random((150, k + 1)) < 0.5
    score = (met - 0.5) @ rng.uniform(1, 4, k + 1) + rng.normal(size=150)
    assert_agrees(met, np.where(score > 0, 2, -3), k, max_points)


class Countdown(Clock):
    """A clock that runs out after so many readings."""

    def __init__(self, readings):
        super().__init__(None)
        self.readings = readings

    @property
    def remaining(self):
        self.readings -= 1
        return float(self.readings > 0)


@pytest.mark.parametrize("seed", range(8))
def test_the_bounds_hold_wherever_the_search_is_cut(seed, monkeypatch):
    monkeypatch.setattr(search, "TASK_WORDS", 1)
    rng = np.random.default_rng(seed)
    met, signed = rng.random((90, 9)) < 0.5, rng.choice([-2, -1, 1, 2], 90)
    fewest = every_card(met, signed, 4, 1)[0][0]
    examine = search._Search.examine
    for readings in (0, 10, 25, 50, 80, 110):

        def cut_short(self, clock, readings=readings):
            return examine(self, Countdown(readings))

        monkeypatch.setattr(search._Search, "examine", cut_short)
        monkeypatch.setattr(search._Search, "search_locally", lambda *_: None)
        found = solve(met, signed, 4, 1)
        assert found.is_complete <= (readings > 50)
        assert 0 < found.lower <= fewest <= found.cards[0].errors == recount(found.cards[0], met, signed)


def test_no_time_gives_the_best_single_condition_and_no_proof():
    rng = np.random.default_rng(0)
    met, signed = rng.random((300, 12)) < 0.5, rng.choice([-1, 1], 300)
    found = solve(met, signed, 5, 5, seconds=0)
    assert found.cards[0].errors == every_card(met, signed, 1, 1)[0][0] > found.lower
    assert not found.is_complete


@pytest.mark.parametrize(
    ("weights", "integers"),
    [
        ([3, 0, 7], [3, 0, 7]),
        ([0.1, 0.3, 0.25], [2, 6, 5]),
        ([1 / 1.7, 5 / 1.7], [1, 5]),
        ([1e30, 3e30], [1, 3]),
    ],
)
def test_weights_in_simple_ratios_keep_them(weights, integers):
    whole = WholeWeights.of(np.array(weights, float))
    assert whole.exact and whole.integers.tolist() == integers


def test_weights_lost_in_rounding_leave_the_bounds_open():
    whole = WholeWeights.of(np.array([1e30, 1.0, np.pi]))
    assert whole.bound(0, 0, 1.0) == (0, False)
