"""Wall time of each stage of training, for the scripts beside this file."""

import time
from collections import Counter
from contextlib import ExitStack, contextmanager
from pkgutil import resolve_name
from unittest.mock import patch

import torch

# The function that does each stage's work, where its caller finds it.
STAGES = {
    "totals": "embedzoo.training.objective.marginals_with_sides",
    "tiling": "embedzoo.trainers.gradient.engine.TiledAxis",
    "kernels": "embedzoo.trainers.gradient.engine.select_backend",
    "steps": "embedzoo.trainers.gradient.engine.Engine.run_step",
    "spelling": "embedzoo.training.plan.share_spelling",
    "context map": "embedzoo.training.plan.fit_context_map",
}


@contextmanager
def time_stages(get_time=time.perf_counter):
    """Yield a mapping that holds, after the block, the seconds of each stage, of the rest and in total."""
    seconds = Counter()

    def wrap_function(stage, function):
        def run_timed(*arguments, **keywords):
            started = get_time()
            result = function(*arguments, **keywords)
            # Not after a step: an epoch's last one waits for the GPU, and the others must not.
            if stage != "steps" and torch.cuda.is_initialized():
                torch.cuda.synchronize()
            seconds[stage] += get_time() - started
            return result

        return run_timed

    with ExitStack() as patches:
        for stage, target in STAGES.items():
            patches.enter_context(patch(target, wrap_function(stage, resolve_name(target))))
        started = get_time()
        yield seconds
        total = get_time() - started
    seconds.update({"other": total - seconds.total(), "total": total})
