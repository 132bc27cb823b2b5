"""What a write leaves on the disk, also when it fails or the process is ended."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from samples import example

import separatrix as sx
from separatrix.core.atomic import atomic_write
from separatrix.core.replacing import check_replaceable

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and modes")


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP", "SIGINT"])
def test_a_signal_during_a_write_leaves_the_old_file_alone(tmp_path, name):
    (tmp_path / "rows").write_text("old")
    program = f"""
import os, signal, time
from separatrix.core.atomic import atomic_write
signal.signal(signal.SIGHUP, signal.SIG_DFL)
signal.signal(signal.SIGINT, signal.default_int_handler)
with atomic_write({str(tmp_path / "rows")!r}) as stream:
    stream.write(b"new")
    os.kill(os.getpid(), signal.{name})
    time.sleep(60)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=300)
    assert done.returncode == -getattr(signal, name)
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"rows": "old"}


def test_a_private_file_is_private_while_it_is_written(tmp_path):
    (tmp_path / "rows").touch(0o600)
    before = signal.getsignal(signal.SIGTERM)
    with atomic_write(tmp_path / "rows") as stream:
        assert os.fstat(stream.fileno()).st_mode & 0o777 == 0o600
    assert signal.getsignal(signal.SIGTERM) == before


def test_an_error_names_the_users_file(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"none/rows'$"), atomic_write(tmp_path / "none" / "rows"):
        pass


@pytest.mark.parametrize(("suffix", "kind"), [("cert", "certificate"), ("model",) * 2, ("checkpoint",) * 2])
def test_files_of_earlier_releases_are_known_by_kind(suffix, kind):
    stored = list(Path(__file__).parent.rglob(f"*.{suffix}"))
    assert stored
    for file in stored:
        check_replaceable(file, kind)
        with pytest.raises(sx.InputError, match="is no rows file"):
            check_replaceable(file, "rows")


def test_save_replaces_only_its_own_kind(tmp_path):
    X, y = example("vaso")
    saved = {
        tmp_path / "model": sx.FirthLogisticRegression().fit(X, y),
        tmp_path / "certificate": sx.min_errors(X, y, certify=True).certificate,
    }
    (tmp_path / "table").write_text("x,y\n1,0\n")
    for path, item in [*saved.items()] * 2:
        item.save(path)
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    for path, item in saved.items():
        for other in before.keys() - {path}:
            with pytest.raises(sx.InputError, match=f"is no {path.name} file"):
                item.save(other)
        path.chmod(0o444)
        with pytest.raises(sx.InputError, match="read-only"):
            item.save(path)
        path.chmod(0o644)
    assert before == {file: file.read_bytes() for file in tmp_path.iterdir()}
