import numpy as np
import pytest
import torch

from embedzoo.base.resources import Resources
from embedzoo.trainers import machine as module


@pytest.mark.skipif(torch.cuda.is_available(), reason="the current device is pretended")
def test_no_thread_works_on_gpu_0_when_gpu_1_is_chosen(current_gpu, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(module, "_find_launch_error", lambda device: None)
    monkeypatch.setattr(module, "upload", lambda *arguments: current_gpu.index)
    with module.open_machine(Resources(device="cuda:1", threads=2)) as machine:
        assert current_gpu.index == 1
        assert set(machine.workers.map(machine.upload, np.ones((4, 2)))) == {1}
        assert set(machine.device_workers.map(lambda _: current_gpu.index, range(4))) == {1}
    assert current_gpu.index == 0
