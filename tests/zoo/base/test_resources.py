import pytest

import embedzoo as ez
from embedzoo.base import cgroups, resources


@pytest.fixture
def write_cgroup(tmp_path, monkeypatch):
    def write_files(membership, files):
        for name, text in {"membership": membership, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text + "\n")

    monkeypatch.setattr(cgroups, "_MOUNT", tmp_path)
    monkeypatch.setattr(cgroups, "_MEMBERSHIPS", tmp_path / "membership")
    return write_files


@pytest.mark.parametrize(
    ("membership", "files", "core_count"),
    [
        ("0::/", {"cpu.max": "150000 100000"}, 2),
        ("0::/", {"cpu.max": "max 100000"}, 64),
        (
            "0::/slurm/job/step",
            {"slurm/job/cpu.max": "400000 100000", "slurm/job/step/cpu.max": "max 100000"},
            4,
        ),
        ("0::/slurm/job", {"slurm/other/cpu.max": "100000 100000"}, 64),
        (
            "3:cpu,cpuacct:/docker/id",
            {"cpu/cpu.cfs_quota_us": "300000", "cpu/cpu.cfs_period_us": "100000"},
            3,
        ),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 64),
    ],
)
def test_usable_cores_follows_cgroup_quota(membership, files, core_count, write_cgroup, monkeypatch):
    write_cgroup(membership, files)
    monkeypatch.setattr("os.sched_getaffinity", lambda process: range(64), raising=False)
    assert resources.usable_cores() == core_count


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/slurm/job/step", {"slurm/memory.max": "3000000000", "slurm/job/memory.max": "1000000000"}),
        ("5:memory:/slurm/job\n3:cpu:/", {"memory/slurm/job/memory.limit_in_bytes": "1000000000"}),
    ],
)
def test_default_budget_follows_nested_cgroup_limit(membership, files, write_cgroup):
    write_cgroup(membership, files)
    assert resources.Resources().budget == pytest.approx(0.7e9)


def test_torchs_cuda_build_comes_out_of_the_arrays_share(monkeypatch):
    def shares(cuda):
        monkeypatch.setattr("torch.version.cuda", cuda)
        return [resources.Resources(memory=size, threads=1).array_bytes for size in ("500MB", "1400MB")]

    assert shares(None) == pytest.approx([40e6, 400e6])
    assert shares("13.0") == pytest.approx([10e6, 250e6])


@pytest.mark.parametrize("job", [ez.train, ez.update])
def test_a_budget_too_small_for_torchs_cuda_build_is_refused_before_reading(job, monkeypatch):
    monkeypatch.setattr("torch.version.cuda", "13.0")
    corpus = iter(["a b"])
    with pytest.raises(ez.EmbedzooError, match="CUDA build needs a memory budget of at least 600MB"):
        job("sgns", corpus, memory="500MB")
    assert next(corpus) == "a b"
