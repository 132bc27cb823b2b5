"""The command as a process of its own: pipes, a terminal and Ctrl-C."""

import json
import os
import re
import signal
import subprocess
import sys

import numba
import numpy as np
import pytest

from separatrix.cli import main
from separatrix.cli.progress import compile_notice
from separatrix.fewest.solver.run import solve

COMMAND = [sys.executable, "-m", "separatrix"]


def imported_by(*arguments, **options):
    command = [sys.executable, "-X", "importtime", "-m", "separatrix", *arguments]
    done = subprocess.run(command, capture_output=True, check=True, timeout=300, **options)
    return done.stdout, set(re.findall(r"\| +(\w+)$", done.stderr.decode(), re.MULTILINE))


def test_help_loads_no_numerical_library():
    out, modules = imported_by("analyze", "--help")
    assert b"--target" in out
    assert "cyclopts" in modules and not modules & {"numpy", "numba", "pyarrow"}


def test_csv_on_standard_input_needs_no_scikit_learn(examples):
    text = (examples / "vaso.csv").read_bytes()
    out, modules = imported_by("analyze", "-", "--target", "y", "--json", input=text)
    assert json.loads(out)["min_errors"]["upper"] == 3
    assert "numba" in modules and "sklearn" not in modules


def test_the_wait_for_the_compiler_is_explained_once(capsys):
    with compile_notice():
        assert numba.njit(lambda x: x + 1)(1) == numba.njit(lambda x: x - 1)(3)
    numba.njit(lambda x: x)(1)
    assert capsys.readouterr().err.count("Compiling") == 1


@pytest.mark.skipif(sys.platform == "win32", reason="reports a closed pipe otherwise")
def test_a_closed_pipe_leaves_no_traceback_and_costs_no_file(examples, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    command = [*COMMAND, "analyze", examples / "vaso.csv", "--target", "y", "--rows", tmp_path / "rows.csv"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, timeout=300)
    os.close(writer)
    assert done.returncode == 141 and b"Error" not in done.stderr
    assert len((tmp_path / "rows.csv").read_text().splitlines()) == 40


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_shows_live_bounds_and_ctrl_c_prints_the_best_so_far(tmp_path):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(400, 15)), rng.integers(2, size=400)
    header = ",".join([*(f"x{j}" for j in range(15)), "y"])
    np.savetxt(tmp_path / "hard.csv", np.column_stack([X, y]), delimiter=",", header=header, comments="")

    screen, terminal = os.openpty()
    with subprocess.Popen(
        [*COMMAND, "analyze", tmp_path / "hard.csv", "--target", "y", "--time-limit", "60", "--json"],
        stdout=subprocess.PIPE,
        stderr=terminal,
        env={**os.environ, "TERM": "xterm"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    ) as process:
        os.close(terminal)
        shown = b""
        while not re.search(rb"at least \d+, at most \d+", shown):
            shown += os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
        out, _ = process.communicate(timeout=120)
    os.close(screen)

    answer = json.loads(out)
    found = answer["min_errors"]
    assert (process.returncode, answer["interrupted"]) == (130, True)
    wrong = np.flatnonzero((X @ found["coef"] + found["intercept"] > 0) != y)
    assert found["rows"] == wrong.tolist()
    assert found["lower"] < found["upper"] == len(wrong)


def test_a_verdict_on_separation_needs_no_compiler():
    program = (
        "import sys, numpy as np, separatrix as sx; X = np.random.default_rng(0).normal(size=(200, 3)); "
        "y = X[:, 0] > X[::-1, 1]; X[:, 2] = y & (X[:, 2] > 0); found = sx.check_separation(X, y); "
        "str(found); print(found.kind, 'numba' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True, timeout=300)
    assert done.stdout.split() == [b"quasi-complete", b"False"]


def test_the_verdict_is_printed_before_the_search_and_only_once(examples, capsys, monkeypatch):
    before = []

    def solve_after_looking(*arguments):
        before.append(capsys.readouterr().out)
        return solve(*arguments)

    monkeypatch.setattr("separatrix.fewest.analysis.analyze.solve", solve_after_looking)
    assert main(["analyze", str(examples / "vaso.csv"), "--target", "y"]) == 0
    assert before[0].startswith("No separation") and not any(before[1:])
    assert capsys.readouterr().out.startswith("\nFewest errors")
