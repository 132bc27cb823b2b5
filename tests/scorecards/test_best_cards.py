"""The search for cards against trying every card on every row."""

import itertools

import numpy as np
import pytest
from samples import THOROUGHNESS
from scipy import special

from separatrix.core.clock import Clock
from separatrix.problem.whole_weights import WholeWeights
from separatrix.scorecards.solver import search
from separatrix.scorecards.solver.risk import LEAST_SHARE, UNITS
from separatrix.scorecards.solver.rules import Rules


def solve(met, signed, k, max_points, length=6, seconds=None, threads=1, **options):
    options |= {"length": length, "clock": Clock(seconds), "threads": threads}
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
    result, expected = solve(met, signed, k, max_points, **options), every_card(met, signed, k, max_points)
    near = [card for card in expected if 10 * card[0] <= 11 * expected[0][0]]
    assert [card[:4] for card in result.cards] == near[: options.get("length", 6)]
    assert result.is_complete and result.lower == expected[0][0]
    for card in result.cards:
        assert recount(card, met, signed) == card.loss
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
        result = solve(met, signed, 4, 1)
        assert result.is_complete <= (readings > 50)
        assert 0 < result.lower <= fewest <= result.cards[0].loss == recount(result.cards[0], met, signed)


def test_no_time_gives_the_best_single_condition_and_no_proof():
    rng = np.random.default_rng(0)
    met, signed = rng.random((300, 12)) < 0.5, rng.choice([-1, 1], 300)
    result = solve(met, signed, 5, 5, seconds=0)
    assert result.cards[0].loss == every_card(met, signed, 1, 1)[0][0] > result.lower
    assert not result.is_complete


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


def log_losses(scores, signed):
    """For each row of `scores`, the infimum of the log loss over a and b >= 0, relative to b = 0."""
    first, second = np.maximum([-signed, signed], 0) / np.abs(signed).sum()
    values = np.arange(scores.min(), scores.max() + 1)
    at = scores[:, :, None] == values
    first, second = np.einsum("i,civ->cv", first, at), np.einsum("i,civ->cv", second, at)
    both = first + second

    def loss(a, b):
        f = a[:, None] + b[:, None] * values
        return (first * np.logaddexp(0, f) + second * np.logaddexp(0, -f)).sum(axis=1)

    a, b = np.log(second.sum(axis=1) / first.sum(axis=1)), np.zeros(len(scores))
    null = loss(a, b)
    last, start = np.where(first > 0, values, -999).max(axis=1), np.where(second > 0, values, 999).min(axis=1)
    rises = second @ values / second.sum(axis=1) > first @ values / first.sum(axis=1) + 1e-12
    overlaps = rises & (last > start)
    features = np.column_stack([values**0, values])
    for _ in range(60):
        p = special.expit(a[:, None] + b[:, None] * values)
        hessian = np.einsum("cv,vi,vj->cij", both * p * (1 - p), features, features) + 1e-13 * null[
            :, None, None
        ] * np.eye(2)
        step = (
            np.linalg.solve(hessian, ((second * (1 - p) - first * p) @ features)[:, :, None])[:, :, 0].T
            * overlaps
        )
        if np.abs(step).max() < 1e-7:
            break
        while (is_worse := loss(a + step[0], b + step[1]) > loss(a, b) * (1 + 1e-12)).any():
            step[:, is_worse] /= 2
        a, b = a + step[0], b + step[1]
    separated = (special.xlogy(both, both) + special.entr(first) + special.entr(second)).sum(axis=1)
    return np.where(rises & ~overlaps, separated, loss(a, b)) / null


def losses_of(points, chosen, met, signed, objective):
    scores = points @ met[:, chosen].T
    if objective == "risk":
        return UNITS * log_losses(scores, signed)
    cuts = range(scores.min(), scores.max() + 2)
    return np.min([((scores >= cut) != (signed > 0)) @ np.abs(signed) for cut in cuts], axis=0)


def obeys(rules, chosen, points):
    lines = list(zip(chosen, points, strict=True))
    return (
        set(rules.required) - {0} <= set(rules.required[list(chosen)])
        and all(rules.signs[j] * p >= 0 for j, p in lines)
        and all(p * q > 0 for i, p in lines for j, q in lines if rules.chains[i] == rules.chains[j])
    )


def random_rules(rng, candidates, k):
    columns = rng.integers(0, max(2, candidates - 2), candidates)
    signs = rng.choice([0, 0, 1, -1], candidates + 2)[columns]
    required = np.zeros(candidates, np.int64)
    for bit, column in enumerate(rng.permutation(np.unique(columns))[: rng.integers(0, k + 1)]):
        required[columns == column] = 1 << bit
    return Rules(signs, columns, required)


@pytest.mark.parametrize("seed", range(60 * THOROUGHNESS))
def test_each_objective_agrees_with_every_card_under_rules(seed, monkeypatch):
    monkeypatch.setattr(search, "TASK_WORDS", [1, 1e9][seed % 2])
    rng, objective = np.random.default_rng(seed), "risk" if seed % 3 else "errors"
    k, max_points = [(1, 3), (2, 5), (3, 3), (4, 2), (5, 1)][seed % 5]
    met, signed = tied_table(seed)
    met, signed = met[:70, :6], signed[:70]
    if np.ptp(np.sign(signed)) < 2:
        signed[:2] = np.array([-1, 1]) * np.abs(signed).max()
    rules = random_rules(rng, met.shape[1], k) if seed % 7 > 2 else Rules.none(met.shape[1])
    values, least = [p for p in range(-max_points, max_points + 1) if p], {}
    for size in range(k + 1):
        for chosen in itertools.combinations(range(met.shape[1]), size):
            if points := [p for p in itertools.product(values, repeat=size) if obeys(rules, chosen, p)]:
                least[chosen] = losses_of(np.array(points, int), chosen, met, signed, objective).min()

    options = {"objective": objective, "rules": rules, "threads": 1 + seed % 3}
    result, tolerance = solve(met, signed, k, max_points, **options), 0.51 if objective == "risk" else 0
    assert result.is_complete and result.lower == result.cards[0].loss
    assert abs(result.lower - min(least.values())) <= tolerance
    assert result.cards[0].size == min(len(s) for s in least if least[s] <= result.lower + tolerance)
    for card in result.cards:
        assert obeys(rules, card.conditions, card.points)
        (loss,) = losses_of(np.array([card.points], int), card.conditions, met, signed, objective)
        assert abs(loss - card.loss) <= tolerance and abs(least[card.conditions] - card.loss) <= tolerance
    if len(result.cards) == 6:
        for chosen in (s for s in least if least[s] < result.cards[-1].loss - 2 * tolerance):
            parts = [card for card in result.cards if set(card.conditions) <= set(chosen)]
            assert any(card.loss <= least[chosen] + 2 * tolerance for card in parts)


@pytest.mark.parametrize("seed", range(3 * THOROUGHNESS))
def test_the_points_of_least_log_loss_are_not_found_by_rounding_alone(seed):
    rng = np.random.default_rng(seed)
    met = rng.random((40, 4)) < rng.uniform(0.1, 0.6, 4)
    score = met @ rng.normal(0, 2, 4) + rng.logistic(size=40) * [1, 0.3, 3][seed % 3]
    signed = np.where(score > np.quantile(score, 0.75), 1, -1) * rng.integers(1, 4, 40)
    points = np.array(list(itertools.product(range(-4, 5), repeat=4)))
    least = losses_of(points, range(4), met, signed, "risk").min()
    assert solve(met, signed, 4, 4, objective="risk").lower == pytest.approx(least, abs=0.51)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("seed", range(2 * THOROUGHNESS))
def test_the_rarest_class_that_is_allowed_keeps_the_tolerance(seed, sign):
    rng = np.random.default_rng(seed)
    met = rng.random((60, 3)) < 0.5
    signed = sign * np.where(met @ [2, 1, -1] + rng.logistic(size=60) > 1, 1, -round(1 / LEAST_SHARE))
    points = np.array(list(itertools.product(range(-3, 4), repeat=3)))
    least = losses_of(points, range(3), met, signed, "risk").min()
    assert solve(met, signed, 3, 3, objective="risk").lower == pytest.approx(least, abs=1)


def test_a_search_for_risk_that_is_cut_short_keeps_true_bounds(monkeypatch):
    rng = np.random.default_rng(0)
    met, signed = rng.random((200, 9)) < 0.5, rng.choice([-2, -1, 1], 200)
    least = solve(met, signed, 3, 3, objective="risk").lower
    no_time = solve(met, signed, 3, 3, objective="risk", seconds=0)
    monkeypatch.setattr(search._Search, "examine", lambda *_: False)
    bounded = solve(met, signed, 3, 3, objective="risk")
    assert 0 < no_time.lower < bounded.lower < least <= bounded.cards[0].loss < no_time.cards[0].loss
