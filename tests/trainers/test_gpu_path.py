"""The GPU's code path, run on the CPU under a mode that keeps track of which tensors would be on the GPU."""

from functools import cache, partial
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

import embedzoo as ez
from embedzoo.trainers import devices, machine
from embedzoo.trainers.gradient import tiles
from embedzoo.trainers.gradient.engine import Engine
from embedzoo.training.embedder import METHODS

GPU = torch.device("cuda:0")
WAITS = {"item", "__float__", "__int__", "__bool__", "cpu", "tolist", "nonzero", "linalg_eigh", "allclose"}


class PretendGpu(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.waits = self.pinned = 0

    def __torch_function__(self, func, types, args=(), kwargs=None):
        name, kwargs = func.__name__, kwargs or {}
        leaves = tree_leaves((args, kwargs))
        tensors = [leaf for leaf in leaves if isinstance(leaf, torch.Tensor)]
        on_gpu = any(hasattr(tensor, "on_gpu") for tensor in tensors)
        if name == "__get__" and func.__self__.__name__ == "device":
            return GPU if on_gpu else func(*args)
        if name == "pin_memory":
            self.pinned += args[0].nbytes
            return args[0].clone()
        if on_gpu and name not in ("copy_", "__getitem__"):
            assert all(hasattr(t, "on_gpu") or t.dim() == 0 for t in tensors), f"{name} mixes devices"
            assert name not in ("numpy", "__array__"), "NumPy cannot read a GPU's tensor"
        self.waits += on_gpu and name in WAITS
        sent = any(isinstance(leaf, torch.device) and leaf == GPU for leaf in leaves)
        args, kwargs = tree_map(lambda x: "cpu" if isinstance(x, torch.device) else x, (args, kwargs))
        result = func(*args, **kwargs)
        if name == "cpu" or (name == "to" and sent and not on_gpu):
            result = result.clone()
        if (on_gpu or sent) and name != "cpu":
            for tensor in tree_leaves(result):
                if isinstance(tensor, torch.Tensor) and (name != "copy_" or hasattr(tensor, "on_gpu")):
                    tensor.on_gpu = True
        return result


class Launches(TorchDispatchMode):
    """Counts the operations that would start a kernel or a copy: all but views and allocations."""

    count = 0

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        self.count += not (func.is_view or "empty" in func.__name__ or "_unsafe_view" in func.__name__)
        return func(*args, **kwargs or {})


@pytest.fixture
def gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (8e10, 8e10))
    monkeypatch.setattr(torch.cuda, "current_stream", lambda device: Mock())
    monkeypatch.setattr(devices, "_staging", cache(devices._Staging))
    monkeypatch.setattr(machine, "_find_launch_error", lambda device: None)
    return PretendGpu()


@pytest.fixture(scope="module")
def counts(topical_corpus):
    return ez.count(topical_corpus)


def test_the_pretend_gpu_catches_a_tensor_on_the_wrong_device(gpu):
    with gpu, pytest.raises(AssertionError, match="mixes devices"):
        torch.ones(3, device=GPU).exp() + torch.ones(3)


@pytest.mark.parametrize("free_bytes", [8e10, 0], ids=["resident", "streamed"])
@pytest.mark.parametrize("method", list(METHODS))
def test_it_gives_the_cpu_result_with_every_tensor_on_the_device(
    method, free_bytes, counts, gpu, monkeypatch
):
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (free_bytes, 8e10))
    monkeypatch.setattr(tiles, "_MAX_TILE_ROWS", 200)
    monkeypatch.setattr("embedzoo.trainers.svd._EFFORT", 0)
    options = {"dim": 8, "epochs": 1} if issubclass(METHODS[method], ez.Objective) else {"dim": 8}
    expected = ez.train(method, counts, device="cpu", **options).matrix
    with gpu:
        found = ez.train(method, counts, device="cuda", **options)
    assert found.record["device"] == "cuda"
    assert np.linalg.norm(found.matrix - expected) < 0.01 * np.linalg.norm(expected)


@pytest.mark.parametrize("free_bytes", [8e10, 0], ids=["resident", "streamed"])
def test_a_step_takes_few_launches_and_never_waits(free_bytes, counts, gpu, monkeypatch):
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (free_bytes, 8e10))
    monkeypatch.setattr(tiles, "_MAX_TILE_ROWS", 20)
    steps, run_step = [], Engine.run_step

    def record_step(engine):
        waits, step_tiles = gpu.waits, engine.blocks[0].axis.steps[0]
        with Launches() as launches:
            run_step(engine)
        bucket_count = len({tile.bucket for tile in step_tiles})
        steps.append((gpu.waits - waits, launches.count / len(engine.blocks), bucket_count, len(step_tiles)))

    monkeypatch.setattr(Engine, "run_step", record_step)
    with gpu:
        ez.train("sgns", counts, device="cuda", dim=8, epochs=1, one_table=False)
    _, launches, bucket_count, tile_count = steps[0]
    assert 20 < launches <= 80 + 6 * bucket_count and 3 <= bucket_count < tile_count / 10
    assert not any(waits for waits, *_ in steps[:-1])
    assert steps[-1][0] > 0  # the end of an epoch does read the loss


@pytest.mark.parametrize("options", [{}, {"learn_theta": True}])
def test_step_uploads_nothing_when_tiles_are_resident(options, counts, gpu, monkeypatch):
    upload, run_step, sizes = machine.upload, Engine.run_step, []

    def run_recorded_step(engine):
        with monkeypatch.context() as patch:
            patch.setattr(
                machine, "upload", lambda array, device: sizes.append(array.size) or upload(array, device)
            )
            run_step(engine)

    monkeypatch.setattr(Engine, "run_step", run_recorded_step)
    with gpu:
        vectors = ez.train("metric-regression", counts, device="cuda", dim=10, epochs=1, **options)
    assert len(vectors.record["losses"]) == 1 and sizes == []


def test_uploads_share_one_pinned_buffer_and_never_overwrite_what_is_in_flight(gpu, monkeypatch):
    monkeypatch.setattr(devices, "PINNED_BYTES", 1000)
    queued, done = [], [0]

    def run_until(stop):
        for target, source in queued[done[0] : stop]:
            with torch._C.DisableTorchFunction():
                target[:] = source
        done[0] = max(done[0], stop)

    # This GPU copies as late as it may: only when the host waits for it.
    stream = Mock(record_event=lambda: Mock(synchronize=partial(run_until, len(queued))))
    monkeypatch.setattr(torch.cuda, "current_stream", lambda device: stream)
    monkeypatch.setattr(torch.Tensor, "copy_", lambda target, source, **_: queued.append((target, source)))
    rng = np.random.default_rng(0)
    arrays = [rng.random((rows, 3)).astype(kind).T for rows in (0, 1, 7, 400, 30) for kind in "fd"]
    with gpu:
        uploaded = [devices.upload(array, GPU) for array in arrays]
    assert gpu.pinned == 1000
    run_until(len(queued))
    for tensor, array in zip(uploaded, arrays, strict=True):
        np.testing.assert_array_equal(tensor.numpy(), array)
