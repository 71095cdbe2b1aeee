"""Counting runs while torch is imported, so nothing before training may wait for torch."""

import subprocess
import sys

import pytest

PROGRAM = """
import sys
from embedzoo.training import startup
from embedzoo.training.plan import plan

start_device, startup._start_device = startup._start_device, lambda name: None
for method in ("sgns", "glove", "metric-regression", "softmax-skipgram", "student-t"):
    plan(method, "fast", memory="8GB").count("demo")
    assert "torch" not in sys.modules, method
startup._start_device = start_device
plan("sgns", memory="8GB").count("demo")
assert "torch" in sys.modules
"""


@pytest.mark.skipif(sys.version_info < (3, 15), reason="needs lazy imports")
def test_count_imports_torch_only_on_startup_thread():
    subprocess.run([sys.executable, "-c", PROGRAM], check=True)
