"""Training gives the same result under the caller's torch settings, and leaves them as they were."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest
import torch
from threadpoolctl import threadpool_info, threadpool_limits

import embedzoo as ez
from embedzoo.trainers import machine

DISTRIBUTED_SCRIPT = """
import datetime, sys, torch, torch.distributed as dist
import embedzoo as ez

def train():
    return ez.train("sgns", [["a", "b", "c", "d"], ["c", "e", "f"]] * 9, dim=4, device="cpu").matrix

before = train()
assert not dist.is_initialized()
dist.init_process_group("gloo", timeout=datetime.timedelta(seconds=77))
assert (train() == before).all()
assert dist.group.WORLD._get_backend(torch.device("cpu")).options._timeout.seconds == 77
dist.all_reduce(total := torch.ones(1))
assert total == 2
dist.destroy_process_group()
assert (train() == before).all()
"""


@pytest.fixture(scope="module")
def counts():
    return ez.count("demo")


def train_matrix(counts, method="sgns", seed=0):
    options = {"epochs": 1} if method == "sgns" else {}
    return ez.train(method, counts, dim=32, seed=seed, device="cpu", **options).matrix


@pytest.mark.parametrize("method", ["sgns", "ppmi-svd"])
def test_train_ignores_default_device_and_reduced_precision(method, counts):
    expected = train_matrix(counts, method)
    torch.set_default_device("meta")
    torch.set_float32_matmul_precision("medium")
    try:
        np.testing.assert_array_equal(train_matrix(counts, method), expected)
        assert torch.get_default_device().type == "meta" and torch.get_float32_matmul_precision() == "medium"
    finally:
        torch.set_default_device(None)
        torch.set_float32_matmul_precision("highest")


def test_train_in_several_threads_restores_thread_counts(counts):
    def get_thread_counts():
        with ThreadPoolExecutor(1) as new_thread:
            torch_counts = torch.get_num_threads(), new_thread.submit(torch.get_num_threads).result()
        return torch_counts, [each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"]

    expected = [train_matrix(counts, seed=seed) for seed in range(6)]
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(3) as executor:
        before = get_thread_counts()
        actual = list(executor.map(lambda seed: train_matrix(counts, seed=seed), range(6)))
        assert get_thread_counts() == before
    np.testing.assert_array_equal(actual, expected)


@pytest.mark.skipif(os.name != "posix", reason="names the loopback interface")
def test_train_leaves_scripts_process_group_alone(tmp_path):
    (tmp_path / "job.py").write_text(DISTRIBUTED_SCRIPT)
    launcher = "-m torch.distributed.run --nproc-per-node=2 --rdzv-backend=c10d --rdzv-endpoint=127.0.0.1:0"
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    command = [sys.executable, *launcher.split(), "--local-addr=127.0.0.1", tmp_path / "job.py"]
    subprocess.run(command, env=environment, check=True, timeout=300)


def test_auto_device_is_cpu_when_torch_has_no_code_for_gpu(counts, monkeypatch, caplog):
    def fail_launch(*arguments, device):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nDetails")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", fail_launch)
    monkeypatch.setattr(machine, "_find_launch_error", cache(machine._find_launch_error.__wrapped__))
    assert ez.train("sgns", counts, dim=4, epochs=1).record["device"] == "cpu"
    assert "no kernel image" in caplog.text
    with pytest.raises(ez.EmbedzooError, match="cannot run on cuda:0.*no kernel image"):
        ez.train("sgns", counts, device="cuda")
