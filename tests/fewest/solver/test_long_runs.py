"""Checkpoints and clusters."""

import json
import os
import pickle
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from samples import EXAMPLES, example
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

import separatrix as sx

STORED = Path(__file__).parent / "checkpoint-1"


def lattice(rows=250, columns=5):
    """Counts: many flats."""
    rng = np.random.default_rng(1)
    X = rng.poisson(2.0, (rows, columns)).astype(float)
    return X, (X - 2).sum(axis=1) / 2 + rng.logistic(size=rows) > 0


def birthwt():
    X, y = example("birthwt")
    return X[:, :8], y


@pytest.mark.parametrize("certify", [False, True])
@pytest.mark.parametrize(
    ("solve", "data"), [(sx.min_errors, lattice), (sx.min_errors, birthwt), (sx.min_overlap, lattice)]
)
def test_short_runs_add_up_to_the_optimum(solve, data, certify, tmp_path):
    X, y = lattice(600) if data is lattice else data()
    options = {"time_limit": None, "certify": certify}
    runs = [solve(X, y, max_rounds=1, checkpoint=tmp_path / "run", **options)]
    while not runs[-1].is_optimal:
        runs.append(solve(X, y, max_rounds=4, checkpoint=tmp_path / "run", **options))
        assert runs[-2].lower <= runs[-1].lower <= runs[-1].upper <= runs[-2].upper
        assert len(runs) < 100
    assert len(runs) > 1
    assert runs[-1].lower == solve(X, y, time_limit=None).upper
    assert not certify or all(sx.verify(r.certificate, X, y).lower == r.lower for r in runs)
    assert solve(X, y, max_rounds=0, checkpoint=tmp_path / "run", **options).is_optimal


def test_a_killed_run_resumes(tmp_path):
    X, y = example("birthwt")
    np.savez(tmp_path / "data.npz", X=X, y=y)
    code = (
        "import numpy as np, separatrix as sx, separatrix.fewest.solver.checkpoint as c; c.INTERVAL = 0;"
        "sx.min_errors(**np.load('data.npz'), time_limit=None, certify=True, checkpoint='run', n_jobs=1,"
        "progress=lambda seconds, lower, upper: print(lower, flush=True))"
    )
    with subprocess.Popen(
        [sys.executable, "-c", code], cwd=tmp_path, stdout=subprocess.PIPE, text=True
    ) as run:
        next(line for line in run.stdout if int(line) >= 33)
        run.kill()
    saved = sx.min_errors(X, y, time_limit=0, certify=True, checkpoint=tmp_path / "run")
    assert 0 < saved.lower < 37
    resumed = sx.min_errors(X, y, time_limit=None, certify=True, checkpoint=tmp_path / "run")
    assert sx.verify(resumed.certificate, X, y).lower == 37


@pytest.mark.parametrize("data", [lattice, birthwt])
def test_format_version_1_still_resumes(data, tmp_path):
    X, y = data()
    path = shutil.copy(STORED / f"{data.__name__}.checkpoint", tmp_path)
    assert sx.min_errors(X, y, time_limit=0, certify=True, checkpoint=path).lower > 0
    assert sx.verify(
        sx.min_errors(X, y, time_limit=None, certify=True, checkpoint=path).certificate, X, y
    ).is_optimal


def test_a_checkpoint_of_something_else_is_refused_and_kept(tmp_path):
    X, y = example("haberman")
    path = tmp_path / "run"
    sx.min_errors(X, y, checkpoint=path)
    before = path.read_bytes()
    for call, message in [
        (lambda: sx.min_errors(X[1:], y[1:], checkpoint=path), "other data"),
        (lambda: sx.min_overlap(X, y, checkpoint=path), "quantity"),
        (lambda: sx.min_errors(X, y, checkpoint=path, resolution=1e-9), "resolution"),
        (lambda: sx.min_errors(X, y, checkpoint=path, certify=True), "without a certificate"),
    ]:
        with pytest.raises(sx.InputError, match=message):
            call()
    assert path.read_bytes() == before
    path.write_text("my notes")
    with pytest.raises(sx.InputError, match="no separatrix checkpoint"):
        sx.min_errors(X, y, checkpoint=path)
    assert path.read_text() == "my notes"
    for name in ("no folder/run", "n" * 264):
        with pytest.warns(RuntimeWarning, match="Cannot write the checkpoint") as caught:
            assert sx.min_errors(X, y, checkpoint=tmp_path / name).is_optimal
        assert len(caught) == 1


@pytest.fixture(scope="module")
def client():
    from distributed import Client, LocalCluster

    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        yield client


@pytest.mark.parametrize(
    ("solve", "data"), [(sx.min_errors, lattice), (sx.min_errors, birthwt), (sx.min_overlap, lattice)]
)
def test_a_cluster_proves_what_threads_do(solve, data, client):
    X, y = data()
    r = solve(X, y, time_limit=None, certify=True, client=client)
    assert sx.verify(r.certificate, X, y).lower == r.upper == solve(X, y, time_limit=None).upper


def test_the_command_line_takes_a_scheduler_and_a_checkpoint(client, tmp_path):
    command = [
        sys.executable,
        "-m",
        "separatrix",
        "analyze",
        EXAMPLES / "haberman.csv",
        "--target",
        "y",
        "--json",
    ]
    command += ["--scheduler", client.scheduler.address, "--checkpoint", tmp_path / "run"]
    found = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["min_errors"]
    assert (found["lower"], found["upper"]) == (66, 66)
    assert (tmp_path / "run").exists()


@pytest.mark.parametrize("gamma", [None, [0.01, 0.1, 1.0]])
@pytest.mark.parametrize("kind", [sx.TunedSVC, sx.TunedKernelLogistic])
def test_two_workers_tune_as_threads_do(kind, gamma, client):
    from distributed import get_task_stream

    X, y = example("haberman")
    with get_task_stream(client) as tasks:
        there = kind(gamma=gamma, client=client).fit(X, y)
    here = kind(gamma=gamma).fit(X, y)
    assert len(tasks.data) >= 2
    np.testing.assert_equal(there.path_, here.path_)
    np.testing.assert_array_equal(there.predict_proba(X), here.predict_proba(X))


def test_tuning_on_a_cluster_keeps_to_time_and_passes_on_errors(client):
    X, y = example("haberman")
    with pytest.warns(ConvergenceWarning, match="cut short"):
        assert len(sx.TunedSVC(time_limit=0, client=client).fit(X, y).path_["C"]) == 1
    with pytest.raises(sx.InputError, match="The kernel reaches"):
        sx.TunedSVC(kernel="poly", degree=50, gamma=[1e9, 1e10], client=client).fit(X, y)


@pytest.mark.parametrize("kind", [sx.TunedSVC, sx.MinErrorClassifier])
def test_clones_share_the_client_and_stored_models_leave_it_out(kind, client, tmp_path):
    X, y = example("haberman")
    model = clone(kind(client=client)).fit(X, y)
    assert model.client is client
    model.save(tmp_path / "model")
    for stored in (sx.load_model(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert stored.client is None
        np.testing.assert_array_equal(stored.predict(X), model.predict(X))


def test_killing_a_worker_changes_neither_bound(client):
    X, y = example("birthwt")
    victims = [next(iter(client.run(os.getpid).values()))]

    def kill(seconds, lower, upper):
        if lower >= 30 and victims:
            os.kill(victims.pop(), signal.SIGKILL)

    r = sx.min_errors(X, y, time_limit=None, certify=True, client=client, progress=kill)
    assert not victims
    assert (sx.verify(r.certificate, X, y).lower, r.upper) == (37, 37)
