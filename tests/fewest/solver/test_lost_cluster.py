"""A cluster that goes away in mid-run costs no more than the tasks in flight."""

import json

import numpy as np
import pytest
from distributed import Client, LocalCluster
from samples import EXAMPLES, example

import separatrix as sx
from separatrix.cli import main
from separatrix.core.cluster import Cluster

ENDINGS = {
    "worker": lambda cluster, client: cluster.sync(cluster.workers[0].close),
    "cluster": lambda cluster, client: cluster.close(),
    "client": lambda cluster, client: client.close(),
}


@pytest.fixture
def cluster(monkeypatch):
    monkeypatch.setattr("separatrix.core.cluster.ROLL_CALL", 0.05)
    monkeypatch.setattr("separatrix.core.cluster.PATIENCE", 1.0)
    options = {"processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=1, threads_per_worker=1, silence_logs=50, **options) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with Client(cluster.scheduler_address, set_as_default=False, timeout=2) as client:
        yield client


@pytest.fixture
def in_mid_run(monkeypatch):
    """Arrange for `event` to happen once, while tasks are in flight."""

    def in_mid_run(event):
        events, finish_next = [event], Cluster.finish_next

        def interrupted(self):
            if self._flying and events:
                events.pop()()
            return finish_next(self)

        monkeypatch.setattr(Cluster, "finish_next", interrupted)

    return in_mid_run


@pytest.mark.parametrize("ending", ENDINGS)
def test_the_bounds_and_the_checkpoint_are_kept(ending, cluster, client, in_mid_run, tmp_path):
    X, y = example("birthwt")
    in_mid_run(lambda: ENDINGS[ending](cluster, client))
    options = {"time_limit": None, "certify": True, "checkpoint": tmp_path / "run"}
    with pytest.warns(RuntimeWarning, match="The Dask cluster .* bounds so far"):
        r = sx.min_errors(X, y, client=client, **options)
    assert sx.verify(r.certificate, X, y).lower == r.lower <= 37 <= r.upper < r.baseline
    resumed = sx.min_errors(X, y, max_rounds=0, **options)
    assert (resumed.lower, resumed.upper) == (r.lower, r.upper)
    with pytest.raises(sx.InputError, match=r"no workers|closed"):
        sx.min_errors(X, y, client=client)


def test_a_worker_that_joins_in_time_takes_over(cluster, client, in_mid_run, monkeypatch):
    monkeypatch.setattr("separatrix.core.cluster.PATIENCE", 20.0)

    def replace_worker():
        ENDINGS["worker"](cluster, client)
        cluster.scale(2)

    in_mid_run(replace_worker)
    X, y = example("birthwt")
    r = sx.min_errors(X[:, :7], y, time_limit=None, client=client)
    assert r.lower == r.upper == sx.min_errors(X[:, :7], y, time_limit=None).upper


def test_tuning_goes_on_with_threads(cluster, client, in_mid_run):
    X, y = example("vaso")
    y = y + (y * X[:, 0] > 0.3)  # three classes, so that later pairs start without the cluster
    in_mid_run(cluster.close)
    with pytest.warns(RuntimeWarning, match="tuning goes on here"):
        there = sx.TunedSVC(client=client).fit(X, y)
    np.testing.assert_array_equal(there.decision_function(X), sx.TunedSVC().fit(X, y).decision_function(X))


def test_analyze_prints_its_bounds_and_a_warning(cluster, in_mid_run, capsys, monkeypatch):
    monkeypatch.setattr("separatrix.fewest.analysis.analyze.FIRST_OVERLAP_SECONDS", 0.0)
    in_mid_run(lambda: ENDINGS["worker"](cluster, None))
    command = ["analyze", str(EXAMPLES / "birthwt.csv"), "--target", "y", "--json", "--time-limit", "inf"]
    assert main([*command, "--scheduler", cluster.scheduler_address]) == 0
    out, err = capsys.readouterr()
    assert json.loads(out)["min_errors"]["lower"] < 37
    assert not json.loads(out)["min_overlap"]["is_optimal"]  # without a limit, threads might never end
    assert "Warning: The Dask cluster has had no worker" in err


def test_analyze_blames_the_lost_cluster_and_not_the_time_limit(cluster, in_mid_run, capsys, monkeypatch):
    monkeypatch.setattr("separatrix.fewest.analysis.analyze.FIRST_OVERLAP_SECONDS", 0.0)
    in_mid_run(lambda: ENDINGS["worker"](cluster, None))
    command = ["analyze", str(EXAMPLES / "birthwt.csv"), "--target", "y", "--time-limit", "inf"]
    assert main([*command, "--scheduler", cluster.scheduler_address]) == 0
    out = capsys.readouterr().out
    assert "Lost the cluster and stopped" in out and "--time-limit" not in out
