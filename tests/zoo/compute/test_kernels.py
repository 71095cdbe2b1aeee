import errno
import sys
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

from embedzoo.compute import kernels
from embedzoo.compute.kernels import kernel


def test_a_loop_compiles_where_nothing_can_be_written(monkeypatch):
    def refuse(locator):
        raise PermissionError

    monkeypatch.setattr("numba.core.caching._CacheLocator.ensure_cache_path", refuse)

    def doubled(number):
        return 2 * number

    assert kernel(doubled)(4) == 8


def import_kernel(directory):
    if not (path := directory / "doubling.py").exists():
        path.write_text("def double(number):\n    return 2 * number\n")
    specification = spec_from_file_location("doubling", path)
    sys.modules["doubling"] = module = module_from_spec(specification)
    specification.loader.exec_module(module)
    return kernel(module.double)


def test_kernel_is_recompiled_when_shared_source_changes(tmp_path, monkeypatch):
    def count_cache_hits():
        double = import_kernel(tmp_path)
        assert double(4) == 8
        return double.stats.cache_hits.total()

    assert [count_cache_hits(), count_cache_hits()] == [0, 1]
    monkeypatch.setattr(kernels, "_compute_source_stamp", lambda: 1)
    assert count_cache_hits() == 0


def test_source_stamp_covers_shared_modules():
    root = Path(kernels.__file__).parents[1]
    assert all(list(root.glob(pattern)) for pattern in kernels._SHARED_SOURCES)
    assert {"kernels.py", "simd.py"} <= {path.name for path in root.glob(kernels._SHARED_SOURCES[0])}


def test_kernel_runs_when_cache_write_fails(tmp_path, monkeypatch):
    def fail_write(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("numba.core.caching.IndexDataCacheFile.save", fail_write)
    assert import_kernel(tmp_path)(4) == 8
