"""No requested file is lost, and no other file is harmed."""

import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs links, pipes and /dev/full")

ANALYZE = ["analyze", "d.csv", "--target", "y"]
FIT = ["fit", "d.csv", "--target", "y", "--lambda", "0.1", "--gamma", "1"]
REGRESS = ["regress", "d.csv", "--target", "y"]
# Each output option, with a suffix that it takes and the kind that it writes
OUTPUTS = [
    ([*ANALYZE, "--certificate"], "", "certificate"),
    ([*ANALYZE, "--checkpoint"], "", "checkpoint"),
    ([*ANALYZE, "--rows"], "", "rows"),
    ([*ANALYZE, "--report"], ".html", "report"),
    ([*REGRESS, "--table"], "", "table"),
    ([*REGRESS, "--report"], ".html", "report"),
    ([*FIT, "--output"], "", "model"),
    ([*FIT, "--output", "other.model", "--plot"], ".svg", "plot"),
    ([*FIT, "--output", "other.model", "--report"], ".html", "report"),
    (["predict", "m", "d.csv", "--output"], "", "predictions"),
    (["evaluate", "m", "d.csv", "--report"], ".html", "report"),
]


@pytest.fixture(autouse=True)
def folder(run, examples, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(examples / "vaso.csv", "d.csv")
    assert run(*FIT, "--output", "m").status == 0


def in_shell(line):
    """Run a line in which `sx` is the command."""
    script = f'sx() {{ "{sys.executable}" -m separatrix "$@"; }}; {line}'
    return subprocess.run(["sh", "-c", script], capture_output=True, timeout=300)


def test_an_output_replaces_its_own_kind_and_no_other(run):
    samples = {"user's table": b"y,prediction\n1,2\n", "user's page": b"<!DOCTYPE html>", "zip": b"PK\3\4"}
    for number, (command, suffix, kind) in enumerate(OUTPUTS):
        private, link = Path(f"{number}{'n' * 245}"), Path(f"link{number}{suffix}")
        private.touch(0o640)
        link.symlink_to(private)
        assert run(*command, link).status == 0
        samples[kind] = private.read_bytes()
        assert samples[kind] and link.is_symlink() and private.stat().st_mode & 0o777 == 0o640
        if command[-1] != "--report" or command[0] == "regress":
            assert run(*command, link).status == 0
        private.chmod(0o444)
        assert "read-only" in run(*command, link).err
    for command, suffix, kind in OUTPUTS:
        for other in samples.keys() - {kind}:
            Path(f"old{suffix}").write_bytes(samples[other])
            done = run(*command, f"old{suffix}")
            assert (done.status, done.out) == (2, "") and f"is no {kind} file" in done.err
            assert Path(f"old{suffix}").read_bytes() == samples[other]


@pytest.mark.parametrize(("command", "suffix", "_"), OUTPUTS)
def test_an_output_is_no_input_and_has_a_possible_name(run, command, suffix, _):
    os.link("d.csv", f"hard{suffix}")
    Path(f"soft{suffix}").symlink_to("d.csv")
    Path(f"loop{suffix}").symlink_to(f"loop{suffix}")
    reasons = {"hard": "overwrite the data", "soft": "overwrite the data", "loop": "links", "n" * 264: "long"}
    for name, reason in reasons.items():
        done = run(*command, name + suffix)
        assert done.status == 2 and reason in done.err and done.err.count("\n") == 1


def test_an_input_with_too_long_a_name_is_refused(run):
    long = "n" * 264
    for command in (["predict", long, "d.csv"], ["predict", "m", long], ["analyze", long, "--target", "y"]):
        done = run(*command, "--rows" if command[0] == "analyze" else "--output", "m2")
        assert done.status == 2 and "too long" in done.err


@pytest.mark.parametrize("suffix", [".png", ".pdf"])
def test_a_plot_can_be_drawn_again(run, suffix):
    assert [run(*FIT, "--output", "m", "--plot", f"p{suffix}").status for _ in range(2)] == [0, 0]


def test_csv_with_awkward_names_can_be_written_again(run, saved):
    labels = ['"a,""b""\nc"', "=1"]
    rows = "".join(f"{k};{k % 7},5;{k % 5};{labels[k % 2]}\n" for k in range(30))
    file = saved("prediction;separated;score;y\n" + rows)
    columns = ["--target", "y", "--id", "prediction", "--positive", "=1"]
    assert run("fit", file, *columns, "--output", "m").status == 0
    for command in (["predict", "m", file, "--output", "p"], ["analyze", file, *columns, "--rows", "r"]):
        assert [run(*command).status for _ in range(2)] == [0, 0]


def test_two_outputs_are_not_one_file_by_a_link(run):
    Path("a").touch()
    os.link("a", "b")
    Path("c").symlink_to("new")
    for one, other in (("a", "b"), ("c", "new")):
        assert "the same file" in run(*ANALYZE, "--rows", one, "--certificate", other).err


def test_only_the_rows_may_replace_a_copy_of_the_data(run):
    shutil.copy("d.csv", "copy.csv")
    assert run("predict", "m", "d.csv", "--output", "copy.csv").status == 2
    assert run(*ANALYZE, "--rows", "copy.csv").status == 0


def test_a_fifo_is_written_to_and_stays(run):
    os.mkfifo("fifo")
    received = []
    reader = threading.Thread(target=lambda: received.append(Path("fifo").read_text()), daemon=True)
    reader.start()
    assert run(*REGRESS, "--table", "fifo").status == 0
    reader.join(10)
    assert received[0].startswith("coefficient,") and Path("fifo").is_fifo()


def test_one_failed_output_costs_no_other(run):
    done = run(*ANALYZE, "--certificate", "/dev/full", "--rows", "r.csv")
    assert done.status == 74 and "No space left" in done.err and "Fewest errors" in done.out
    assert len(Path("r.csv").read_text().splitlines()) == 40


@pytest.mark.parametrize(
    ("redirection", "status"), [(">/dev/full", 74), (">&- 2>&- <&-", 74), ("2>/dev/full", 0)]
)
def test_files_are_written_whatever_becomes_of_the_standard_streams(run, redirection, status):
    done = in_shell(f"sx analyze d.csv --target y --certificate c --rows r.csv {redirection}")
    assert done.returncode == status and b"Traceback" not in done.stderr
    assert (b"Cannot write to standard output" in done.stderr) == (redirection == ">/dev/full")
    assert run("verify", "c", *ANALYZE[1:]).status == 0
    assert len(Path("r.csv").read_text().splitlines()) == 40


def test_a_redirection_harms_no_input():
    before = Path("d.csv").read_bytes()
    for line in ("sx predict m - --output d.csv < d.csv", "sx predict m d.csv >> d.csv"):
        done = in_shell(line)
        assert done.returncode == 2 and b"the data file" in done.stderr
    assert Path("d.csv").read_bytes() == before
    assert b"the same file" in in_shell("sx analyze d.csv --target y --certificate c > c").stderr


def test_dev_stdout_is_appended_to():
    Path("log").write_text("earlier\n")
    assert in_shell("sx regress d.csv --target y --table /dev/stdout >> log").returncode == 0
    assert Path("log").read_text().startswith("earlier\ncoefficient,")


def test_csv_is_utf_8_and_the_command_compiles_whatever_the_environment(saved):
    saved(f"town,{Path('d.csv').read_text().splitlines()[0]}\nŁódź,1,1,1\n")
    done = in_shell("export PYTHONIOENCODING=cp1252 NUMBA_DISABLE_JIT=1; sx predict m data.csv --id town")
    assert done.stdout.splitlines()[1].startswith("Łódź,".encode())
