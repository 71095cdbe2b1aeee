"""Checkpoints, kills, memory budgets and several ranks."""

import errno
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
import torch

import embedzoo as ez
from embedzoo.compute.scratch import Scratch
from embedzoo.counts.sides import side_cells
from embedzoo.trainers.gradient.engine import Engine

OPTIONS = {"dim": 24, "epochs": 2, "device": "cpu"}
posix_only = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")


@pytest.fixture(scope="module")
def unbroken(topical_corpus):
    return ez.train("sgns", topical_corpus, **OPTIONS)


@pytest.fixture
def steps_run(monkeypatch):
    """The steps that engines have run. A run is interrupted when this reaches 11 entries."""
    steps, run_step = [], Engine.run_step

    def counted(engine):
        steps.append(engine.step_index)
        if len(steps) == 11:
            raise KeyboardInterrupt
        run_step(engine)

    monkeypatch.setattr(Engine, "run_step", counted)
    return steps


@pytest.fixture
def interrupted(unbroken, topical_corpus, tmp_path, steps_run):
    with pytest.raises(KeyboardInterrupt):
        ez.train("sgns", topical_corpus, checkpoint=tmp_path / "progress", checkpoint_every=0, **OPTIONS)
    return tmp_path / "progress"


def test_the_same_call_resumes_to_the_same_bits(
    interrupted, topical_corpus, unbroken, steps_run, monkeypatch
):
    monkeypatch.delattr("embedzoo.counts.counting.read_stream")  # nor is the corpus counted again
    resumed = ez.train("sgns", topical_corpus, checkpoint=interrupted, threads=1, **OPTIONS)
    assert steps_run[11] == 10
    assert resumed.matrix.tobytes() == unbroken.matrix.tobytes() and resumed.record == unbroken.record
    assert not interrupted.exists()


@pytest.mark.parametrize(
    ("change", "difference"),
    [
        ({"seed": 1}, r"seed \(0 then, 1 now\)"),
        ({"negatives": 4}, r"negatives \(15.0 then, 4.0 now\)"),
        ({"window": 4}, r"window \(5 then, 4 now\)"),
        ("corpus", "the corpus"),
        ("formula", "the formula"),
    ],
)
def test_train_discards_other_jobs_checkpoint_only_with_overwrite(
    change, difference, interrupted, topical_corpus, steps_run, monkeypatch
):
    corpus = topical_corpus.read_text().splitlines()[1:] if change == "corpus" else topical_corpus
    if change == "formula":
        monkeypatch.setattr("embedzoo.methods.sgns.softplus", lambda score: (score.exp() + 1.001).log())
    options = OPTIONS | (change if isinstance(change, dict) else {})
    files = {path: path.read_bytes() for path in interrupted.rglob("*.npy")}
    with pytest.raises(ez.EmbedzooError, match=f"differs in {difference}"):
        ez.train("sgns", corpus, checkpoint=interrupted, **options)
    assert files == {path: path.read_bytes() for path in interrupted.rglob("*.npy")}
    ez.train("sgns", corpus, checkpoint=interrupted, overwrite=True, **options)
    assert steps_run[11] == 0


def test_a_corpus_edited_at_the_same_size_and_time_is_counted_again(topical_corpus, tmp_path, steps_run):
    corpus, options = tmp_path / "corpus.txt", OPTIONS | {"checkpoint": tmp_path / "c", "checkpoint_every": 0}
    corpus.write_text(topical_corpus.read_text())
    with pytest.raises(KeyboardInterrupt):
        ez.train("sgns", corpus, **options)
    before = corpus.stat()
    corpus.write_text(corpus.read_text().replace("w1 ", "v1 "))
    os.utime(corpus, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "v1" in ez.train("sgns", corpus, overwrite=True, **options)


def test_tiles_that_were_resident_resume_streamed(topical_corpus, unbroken, tmp_path, steps_run, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("embedzoo.trainers.gradient.tiled_axis.fits_on", lambda device, size: True)
        ez.train("sgns", topical_corpus, checkpoint=tmp_path, checkpoint_every=0, **OPTIONS)
    resumed = ez.train("sgns", topical_corpus, checkpoint=tmp_path, **OPTIONS)
    assert steps_run[11] == 10
    assert np.linalg.norm(resumed.matrix - unbroken.matrix) < 0.01 * np.linalg.norm(unbroken.matrix)


@pytest.mark.skipif(torch.backends.cpu.get_cpu_capability() != "AVX512", reason="needs AVX-512")
def test_it_resumes_on_a_processor_with_other_instructions(
    interrupted, topical_corpus, tmp_path, monkeypatch
):
    interrupted.rename(tmp_path / "model.checkpoint")
    monkeypatch.setenv("ATEN_CPU_CAPABILITY", "avx2")
    assert "at step 10" in start(topical_corpus, tmp_path / "model").communicate()[1]


def test_a_second_run_on_one_checkpoint_says_that_it_is_held(tmp_path):
    class Meddler(ez.Embedder):
        def embed(self, counts, job):
            ez.train("sgns", counts, checkpoint=tmp_path)

    with pytest.raises(ez.EmbedzooError, match="Another process holds"):
        ez.train(Meddler, "demo", checkpoint=tmp_path)


def test_a_damaged_checkpoint_says_what_to_do(interrupted, topical_corpus):
    next((interrupted / "training.checkpoint").glob("rows*.npy")).write_bytes(b"")
    with pytest.raises(ez.EmbedzooError, match="damaged.*delete the checkpoint"):
        ez.train("sgns", topical_corpus, checkpoint=interrupted, **OPTIONS)


def test_other_files_in_the_checkpoint_folder_stay(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    ez.train("sgns", "demo", checkpoint=tmp_path, checkpoint_every=0, dim=2, epochs=2)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_a_full_disk_costs_the_checkpoint_and_not_the_run(
    topical_corpus, unbroken, tmp_path, monkeypatch, caplog
):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(np, "save", full)
    vectors = ez.train("sgns", topical_corpus, checkpoint=tmp_path / "c", checkpoint_every=0, **OPTIONS)
    assert vectors.matrix.tobytes() == unbroken.matrix.tobytes() and "No space" in caplog.text


@pytest.mark.parametrize("method", ["sgns", "ppmi-svd"])
@pytest.mark.parametrize("context", ["window", "item"])
def test_spilling_to_disk_changes_no_bit(method, context, topical_corpus, tmp_path, monkeypatch):
    monkeypatch.setattr("embedzoo.trainers.svd._EFFORT", 0)
    monkeypatch.setattr("torch.version.cuda", None)  # that build refuses so small a budget
    options = {"dim": 8, "context": context, "device": "cpu"} | ({"epochs": 1} if method == "sgns" else {})
    in_memory = ez.train(method, topical_corpus, **options)
    files, new_file = [], Scratch.new_file
    monkeypatch.setattr(Scratch, "new_file", lambda self, size: files.append(size) or new_file(self, size))
    spilled = ez.train(method, topical_corpus, memory="407MB", scratch=tmp_path, **options)
    assert len(files) >= 2 and not list(tmp_path.iterdir())
    assert spilled.matrix.tobytes() == in_memory.matrix.tobytes()


@pytest.mark.parametrize("method", ["sgns", "ppmi-svd"])
def test_a_model_too_large_for_the_budget_is_refused_before_counting(method, topical_corpus, monkeypatch):
    monkeypatch.delattr("embedzoo.counts.counting.Windows")
    with pytest.raises(ez.EmbedzooError, match=r"needs a memory budget of about [\d,]+MB.*max_vocab"):
        ez.train(method, topical_corpus, dim=3000, memory="600MB")


def start(corpus, output, *launcher):
    flags = [f"--{name}={value}" for name, value in OPTIONS.items()]
    command = ["-m", "embedzoo", "train", "sgns", corpus, "-o", output, "--checkpoint-every=0", *flags]
    return subprocess.Popen([sys.executable, *launcher, *command], stderr=subprocess.PIPE, text=True)


def wait_for_checkpoint(process, output):
    while not (output.parent / f"{output.name}.checkpoint" / "training.checkpoint").exists():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.005)


@posix_only
@pytest.mark.parametrize("stop", ["SIGKILL", "SIGINT"])
def test_a_stopped_command_resumes(stop, topical_corpus, unbroken, tmp_path):
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background shell ignores it
    with start(topical_corpus, tmp_path / "model") as process:
        signal.signal(signal.SIGINT, previous)
        wait_for_checkpoint(process, tmp_path / "model")
        process.send_signal(getattr(signal, stop))
        assert "Traceback" not in process.communicate()[1] and process.returncode in (-9, 130)
    assert not (tmp_path / "model").exists()
    assert "Resuming from" in start(topical_corpus, tmp_path / "model").communicate()[1]
    assert ez.load(tmp_path / "model").matrix.tobytes() == unbroken.matrix.tobytes()
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


TORCHRUN = (
    "-m",
    "torch.distributed.run",
    "--nproc-per-node=2",
    "--rdzv-backend=c10d",
    "--rdzv-endpoint=127.0.0.1:0",
    "--local-addr=127.0.0.1",
)
SHARES = """
import os, psutil, socket, sys
import embedzoo as ez
from embedzoo.trainers.gradient.tiles import Tiling

partition = Tiling._partition_into_tiles

def record_sizes(self, components, *arguments):
    matrix = partition(self, components, *arguments)
    print(components[0].cells, matrix.cells, file=open(f"{sys.argv[2]}/cells{os.environ['RANK']}", "w"))
    return matrix

Tiling._partition_into_tiles = record_sizes
for method in ("ppmi-svd", "metric-regression"):
    ez.train(method, sys.argv[1], dim=24, device="cpu").save(f"{sys.argv[2]}/{method}{os.environ['RANK']}")
if sys.platform == "linux":  # the link to the other rank is probed; scripts/time_hosts cuts it
    links = [link for link in psutil.Process().net_connections() if link.raddr]
    copies = [socket.socket(fileno=os.dup(link.fd)) for link in links]
    assert any(copy.getsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT) for copy in copies)
"""


@pytest.fixture
def loopback(monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")


@posix_only
def test_two_ranks_each_hold_half_and_match_one_process(topical_corpus, topic_purity, tmp_path, loopback):
    (tmp_path / "job.py").write_text(SHARES)
    subprocess.run(
        [sys.executable, *TORCHRUN, tmp_path / "job.py", topical_corpus, tmp_path], check=True, timeout=300
    )
    counts = ez.count(topical_corpus)
    held = np.array([np.loadtxt(tmp_path / f"cells{rank}") for rank in (0, 1)])
    sides = side_cells(counts.bigrams, np.ones(len(counts.words)), 1, Scratch()).cells
    assert held.sum(0).tolist() == [counts.cells, counts.cells + sides] and (held < 0.52 * held.sum(0)).all()
    for method in ("ppmi-svd", "metric-regression"):
        first, second = (ez.load(tmp_path / f"{method}{rank}") for rank in (0, 1))
        assert first.matrix.tobytes() == second.matrix.tobytes()
        assert topic_purity(first) == pytest.approx(topic_purity(ez.train(method, counts, dim=24)), abs=0.02)


@posix_only
def test_a_job_whose_rank_dies_ends_and_resumes(topical_corpus, tmp_path, loopback):
    assert start(topical_corpus, tmp_path / "whole", *TORCHRUN).wait(300) == 0
    with start(topical_corpus, tmp_path / "model", *TORCHRUN) as job:
        wait_for_checkpoint(job, tmp_path / "model")
        next(
            child for child in psutil.Process(job.pid).children() if child.environ().get("RANK") == "1"
        ).kill()
        job.communicate(timeout=60)
    assert job.returncode != 0 and not (tmp_path / "model").exists()
    assert "Resuming from" in start(topical_corpus, tmp_path / "model", *TORCHRUN).communicate()[1]
    assert ez.load(tmp_path / "model").matrix.tobytes() == ez.load(tmp_path / "whole").matrix.tobytes()


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_checkpoint_opens_and_another_job_replaces_it(version, tmp_path, caplog):
    caplog.set_level("INFO", "embedzoo")
    folder = shutil.copytree(Path(__file__).parents[2] / "fixtures" / f"checkpoint-{version}", tmp_path / "c")
    with pytest.raises(ez.EmbedzooError, match="differs in the release"):
        ez.train("sgns", "demo", checkpoint=folder, dim=2, epochs=1)
    ez.train("sgns", "demo", checkpoint=folder, overwrite=True, dim=2, epochs=1)
    assert "Discarding the checkpoint" in caplog.text
