"""Measures whether a loss moves a cell's score up or down as its count grows."""

from typing import Any

import numpy as np
import torch

from embedzoo.trainers.gradient.cells import Cells
from embedzoo.training.objective import Objective

_ROW_TOTAL, _WORD_COUNT = 200.0, 8


def diagnose_loss_direction(objective: Objective, device: str) -> str | None:
    """Explain why a higher count does not favor a higher score, or return None if it does anywhere."""
    objective = objective.with_options({})
    totals = np.full(_WORD_COUNT, _ROW_TOTAL)
    objective.prepare(totals, totals)
    changes = _compute_gradients(objective, 40.0, device) - _compute_gradients(objective, 10.0, device)
    if (changes < 0).any() or changes.isnan().any():
        return None
    if (changes > 0).any():
        return "The sign is wrong: under this loss, a higher count favors a lower score."
    return "The gradient of this loss does not depend on the size of cells.count."


def _compute_gradients(objective: Objective, count: float, device: str) -> torch.Tensor:
    """Return d loss / d score of cells with `count`, at several scores that either geometry can reach."""
    score = torch.linspace(-3, -0.1, 16, device=device, requires_grad=True)
    constants = {"bias": 0, "count": count, "row_total": _ROW_TOTAL, "column_total": _ROW_TOTAL}
    constants |= {"row_square": 4, "column_square": 4}
    fields: dict[str, Any] = {name: torch.full_like(score, value) for name, value in constants.items()}
    cells = Cells(score, total=_WORD_COUNT * _ROW_TOTAL, distance=objective.geometry == "distance", **fields)
    with torch.enable_grad():
        return torch.autograd.grad(objective.loss(cells).sum(), score)[0]
