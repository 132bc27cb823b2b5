"""A long sweep at the incumbent's count is postponed for lower ones, and then goes on where it stood."""

import pytest
from samples import example

import separatrix as sx
from separatrix.core.clock import Clock
from separatrix.fewest.finishing import bounds_of, final_rule
from separatrix.fewest.solver.bounds import Bounds
from separatrix.fewest.solver.spatial import boxes
from separatrix.fewest.solver.spatial.lemmas import LemmaSearch
from separatrix.problem.reduction import prepare
from separatrix.stored.archive import read_archive, write_archive
from separatrix.table.reading import read_data


@pytest.mark.parametrize("is_resumed", [False, True])
@pytest.mark.parametrize("record", [False, True])
def test_the_bound_rises_before_the_proof_ends(record, is_resumed, tmp_path, monkeypatch):
    monkeypatch.setattr(boxes, "LEAST_BEFORE_POSTPONING", 0.01)
    monkeypatch.setattr(boxes.cost, "sweep", lambda *_: 0.021)
    X, y = example("birthwt")
    X = X[:, :5]
    best = sx.min_errors(X, y, time_limit=None)
    problem = prepare(read_data(X, y).sample(), fit_intercept=True, resolution=1e-11)
    bounds = Bounds(problem, problem.count(problem.theta(best.coef, best.intercept)), Clock(None))

    def new_search():
        search = LemmaSearch(bounds, record=record, width=2, timed=False)
        search.aim_at_proof()
        return search

    search, proved = new_search(), []
    while not bounds.is_closed:
        tasks = [search.propose(0.005) for _ in range(2)]
        for task in filter(None, tasks):
            task.finish(task.run(problem, bounds.clock.flag))
        if bounds.lower > max(proved, default=0):
            proved.append(bounds.lower)
            if record:
                certificate = bounds_of(bounds, final_rule(problem, bounds.incumbent), True).certificate
                assert sx.verify(certificate, X, y).lower == problem.forced + bounds.lower
            if is_resumed:
                write_archive(tmp_path / "run", search.store())
                with (tmp_path / "run").open("rb") as stream:
                    (search := new_search()).restore(read_archive(stream))
    assert len(proved) > 1
    assert problem.forced + proved[-1] == best.upper
