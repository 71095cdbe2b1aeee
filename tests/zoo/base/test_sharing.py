"""Saving beside other processes, and on systems that keep mapped files."""

import errno
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import embedzoo as ez
from embedzoo.base import storage
from embedzoo.base.atomic import check_output, staged
from embedzoo.base.locks import InUse, locked

HOLDER = """
import sys, pathlib
from embedzoo.base.locks import locked
with locked(pathlib.Path(sys.argv[1])):
    print(flush=True)
    sys.stdin.read()
"""


def model(mark):
    return ez.Vectors([f"w{mark}"], [[mark]])


def test_two_writers_and_a_reader_always_see_one_whole_model():
    script = Path(__file__).parents[3] / "scripts" / "saving_trials"
    command = [sys.executable, script, "--trials=16", "--words=300"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0 and done.stdout.startswith("0 of 16 trials failed"), done


def test_a_held_lock_is_named_and_a_kill_frees_it(tmp_path):
    command = [sys.executable, "-c", HOLDER, tmp_path / "job"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        with pytest.raises(InUse, match="Another process holds .*job"), locked(tmp_path / "job", wait=False):
            pass
        holder.kill()
    with locked(tmp_path / "job", wait=False):
        pass
    assert list(tmp_path.iterdir()) == []


def test_the_lock_excludes_although_its_file_comes_and_goes(tmp_path):
    total = tmp_path / "total"
    total.write_text("0")

    def add(_):
        with staged(total) as draft:
            draft.write_text(str(int(total.read_text()) + 1))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, range(100)))
    assert total.read_text() == "100" and list(tmp_path.iterdir()) == [total]


def test_of_writers_that_may_not_overwrite_exactly_one_succeeds(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        saves = [pool.submit(model(mark).save, tmp_path / "model") for mark in range(4)]
    (winner,) = (mark for mark, save in enumerate(saves) if save.exception() is None)
    assert ez.load(tmp_path / "model").words == [f"w{winner}"]
    assert all("exists" in str(save.exception()) for save in saves if save.exception())


@pytest.mark.parametrize("saves", [1, 2])  # the second save reuses the first model's file names
@pytest.mark.parametrize("moment", ["_opened", "_checksum", "_mapped"])
def test_a_read_that_saves_overtake_gives_one_model(saves, moment, tmp_path, monkeypatch):
    model(0).save(tmp_path)
    step = getattr(storage, moment)

    def overtaken(argument):
        monkeypatch.setattr(storage, moment, step)
        for mark in range(1, saves + 1):
            model(mark).save(tmp_path, overwrite=True)
        return step(argument)

    monkeypatch.setattr(storage, moment, overtaken)
    found = ez.load(tmp_path)
    assert found.words == [f"w{found.matrix[0, 0]:.0f}"]


def test_loading_writes_nothing(tmp_path):
    model(1).save(tmp_path / "model")
    for folder in (tmp_path, tmp_path / "model"):
        os.utime(folder, (0, 0))  # even a file that came and went would move this
    assert ez.load(tmp_path / "model").words == ["w1"]
    assert tmp_path.stat().st_mtime == (tmp_path / "model").stat().st_mtime == 0


def test_files_that_cannot_be_removed_yet_cost_no_save(tmp_path, monkeypatch):
    def as_windows(action):
        def refusing(*paths, **options):
            if os.path.exists(paths[-1]) and Path(paths[-1]).match(f"{tmp_path.name}/matrix*.npy"):
                raise PermissionError(errno.EACCES, "The file is mapped")
            return action(*paths, **options)

        return refusing

    with monkeypatch.context() as patch:
        patch.setattr(Path, "unlink", as_windows(Path.unlink))
        patch.setattr(os, "replace", as_windows(os.replace))
        for mark in range(4):
            model(mark).save(tmp_path, overwrite=True)
            assert ez.load(tmp_path).matrix.tolist() == [[mark]]
    assert len(list(tmp_path.glob("*.npy"))) == 4
    model(4).save(tmp_path, overwrite=True)
    assert len(list(tmp_path.glob("*.npy"))) == 1


def test_a_denied_folder_is_refused_before_tempfile_can_retry(tmp_path, monkeypatch):
    def denied(*_, **__):
        raise PermissionError(errno.EACCES, "Access is denied")

    monkeypatch.setattr(Path, "touch", denied)
    for name in ("TemporaryFile", "TemporaryDirectory"):
        monkeypatch.delattr(tempfile, name)
    with pytest.raises(ez.EmbedzooError, match="Cannot write.*denied"):
        check_output(tmp_path / "model")
    with pytest.raises(PermissionError, match=tmp_path.name), staged(tmp_path / "file"):
        pass


@pytest.mark.parametrize("array", [np.arange(6.0).reshape(2, 3).T, np.zeros((0, 3), np.int8)])
def test_any_layout_of_array_comes_back(array, tmp_path):
    storage.write_folder(tmp_path, "checkpoint", {}, {"array": array})
    np.testing.assert_array_equal(storage.read_folder(tmp_path, "checkpoint")[1]["array"], array)
