"""Work that memory cannot hold is refused with the cure."""

import subprocess
import sys

import numpy as np
import pytest
from samples import EXAMPLES, example

import separatrix as sx
from separatrix.cli import main
from separatrix.core.jit import kernel

resource = pytest.importorskip("resource")


@pytest.mark.parametrize("dtype", [np.int8, np.float64])
@pytest.mark.parametrize(
    "solve",
    [sx.min_errors, sx.min_overlap, sx.check_separation, sx.MinErrorClassifier().fit, sx.TunedSVC().fit],
)
def test_an_array_too_large_is_refused_unread(solve, dtype):
    X = np.broadcast_to(np.ones(1, dtype), (10**6, 10**6))
    with pytest.raises(sx.InputError, match=r"1,000,000 columns, needs about .* use fewer rows or columns"):
        solve(X, np.arange(10**6) % 2)


def test_a_cap_on_the_process_counts(monkeypatch):
    monkeypatch.setattr(resource, "getrlimit", lambda which: (1000, 1000))
    with pytest.raises(sx.InputError, match="this process is capped"):
        sx.min_errors(*example("vaso"))


def test_a_fit_that_runs_out_names_the_option(monkeypatch, capsys, tmp_path):
    def run_out(*_):
        raise MemoryError

    monkeypatch.setattr("separatrix.kernels.solver.training.Trainer.train", run_out)
    with pytest.raises(MemoryError, match="1,000 MB for kernel values; lower max_memory"):
        sx.TunedSVC().fit(*example("vaso"))
    command = ["fit", str(EXAMPLES / "vaso.csv"), "--target", "y", "--output", str(tmp_path / "model")]
    assert main([*command, "--model", "svm"]) == 2
    assert "lower --max-memory" in capsys.readouterr().err


@pytest.mark.skipif(sys.platform != "linux", reason="others do not enforce the limit")
@pytest.mark.parametrize(("megabytes", "status"), [(500, 2), (1024, 0)])
def test_little_address_space_gives_an_answer_or_one_line(megabytes, status):
    done = subprocess.run(
        [
            sys.executable,
            "-m",
            "separatrix",
            "analyze",
            EXAMPLES / "vaso.csv",
            "--target",
            "y",
            "--jobs",
            "2",
        ],
        capture_output=True,
        text=True,
        timeout=300,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (megabytes * 10**6,) * 2),
    )
    assert done.returncode == status
    assert "ulimit -v" in done.stderr if status else "Fewest errors" in done.stdout


@pytest.mark.skipif(sys.platform != "linux", reason="others do not enforce the limit")
def test_no_kernel_is_loaded_without_room(monkeypatch):
    monkeypatch.setattr(resource, "getrlimit", lambda which: (10**8, 10**8))
    with pytest.raises(sx.InputError, match="raise `ulimit -v`"):
        kernel(lambda: 1)()
