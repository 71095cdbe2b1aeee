"""A recorded derivative equals autograd's, and anything that cannot be recorded still works."""

import sys

import numpy as np
import pytest
import torch
from torch.nn.functional import huber_loss, logsigmoid, softplus

import embedzoo as ez
from embedzoo.trainers.gradient.cells import Cells
from embedzoo.trainers.gradient.derivative import FIELDS, VARIABLES, LossDerivative

RECORDABLE = {
    "softplus": lambda c: c.count * softplus(-c.score) + c.row_total * softplus(c.score),
    "logsigmoid": lambda c: -c.count * logsigmoid(c.score) - c.column_total * logsigmoid(-c.score),
    "poisson": lambda c: c.score.exp() - c.count * c.score,
    "hinge": lambda c: (1 - c.score * (2 * (c.count > 0).float() - 1)).clamp(min=0),
    "where": lambda c: torch.where(c.count > 0, (c.score - c.count.log1p()) ** 2, softplus(c.score)),
    "kernel": lambda c: c.bias.exp() / (1 + c.squared_distance) + c.count * c.squared_distance.log1p(),
    "constants": lambda c: -(3 * c.row_total * c.score / 7 * -2) * c.count - 0.5 * softplus(-c.score / 3) * 4,
    "lengths": lambda c: (c.dot / (c.row_square + 1) - c.count * c.column_square) ** 2,
    "sum of masks": lambda c: ((c.count > 0) * 1.0 + (c.count < 1) * 1.0) * c.score**2,
    "linear": lambda c: c.score * (1 - c.count) + c.score,
}
OTHERS = {
    "branch on values": lambda c: c.score**2 * (c.count if c.score.max() > 3.2 else 1 + c.count),
    "mask by index": lambda c: c.score.index_put((c.score > 0,), c.score[c.score > 0] ** 2) * (1 + c.count),
    "huber": lambda c: huber_loss(c.score, c.count.expand_as(c.score), reduction="none"),
}


def clamp_through_view(cells):
    weights = cells.count * cells.row_total
    weights.view(-1).clamp_(min=1)
    return weights * cells.score**2


def cells(seed, *shape):
    generator = torch.Generator().manual_seed(seed)
    values = {name: 3 * torch.rand(shape, generator=generator) for name in FIELDS}
    return values | {"score": torch.randn(shape, generator=generator)}


def derivative(loss, part, sample):
    return LossDerivative(lambda inputs, _: loss(Cells(**inputs, total=9.0)), {}, part, sample)


def autograd(loss, inputs, part):
    leaves = {name: inputs[name].double().requires_grad_() for name in FIELDS}
    seen, zero = (
        loss(Cells(**leaves | {"count": count}, total=9.0))
        for count in (leaves["count"], 0 * leaves["count"])
    )
    value = {"observed": seen, "zero": zero, "excess": seen - zero}[part].sum()
    return torch.autograd.grad(value, [leaves[name] for name in VARIABLES], materialize_grads=True)


@pytest.mark.parametrize("part", ["observed", "zero", "excess"])
@pytest.mark.parametrize("name", RECORDABLE | OTHERS)
def test_slopes_equal_autograd_on_new_cells(name, part):
    loss, fresh = (RECORDABLE | OTHERS)[name], cells(2, 3, 40, 50)
    slope = derivative(loss, part, (cells(0, 100), cells(1, 2, 5, 7)))
    assert slope.program is not None or name in OTHERS
    for found, wanted in zip(map(slope(fresh).get, VARIABLES), autograd(loss, fresh, part), strict=True):
        found = torch.zeros_like(wanted) if found is None else found.double()
        torch.testing.assert_close(found, wanted, rtol=1e-4, atol=1e-4)


def test_derivative_is_not_traced_when_view_is_mutated():
    samples = (
        sample | {"count": sample["count"] + 9, "row_total": sample["row_total"] + 9}
        for sample in (cells(0, 100), cells(1, 2, 5, 7))
    )
    assert derivative(clamp_through_view, "observed", tuple(samples)).program is None


def test_terms_that_cancel_or_vanish_are_not_computed():
    sample = cells(0, 100), cells(1, 2, 5, 7)
    assert derivative(RECORDABLE["softplus"], "excess", sample).needs == {"score", "count"}
    assert len(derivative(RECORDABLE["softplus"], "zero", sample).program) == 1


@pytest.mark.parametrize("name", RECORDABLE | OTHERS)
def test_what_totals_alone_decide_can_be_computed_ahead(name):
    slope, fresh = (
        derivative((RECORDABLE | OTHERS)[name], "zero", (cells(0, 100), cells(1, 2, 5, 7))),
        cells(2, 50),
    )
    inputs = dict(fresh)
    for total in ("row_total", "column_total"):
        inputs |= slope.precompute_from_totals(total, inputs.pop(total))
    torch.testing.assert_close(slope(inputs), slope(fresh), rtol=0, atol=0)
    assert name != "constants" or "row_total" not in inputs


def test_logsigmoid_costs_no_more_than_softplus():
    sample = cells(0, 100), cells(1, 2, 5, 7)
    for part in ("zero", "excess"):
        lengths = [
            len(derivative(RECORDABLE[name], part, sample).program) for name in ("logsigmoid", "softplus")
        ]
        assert lengths[0] == lengths[1]


def test_training_falls_back_to_autograd_and_says_so_if_torchs_internals_move(monkeypatch, caplog):
    caplog.set_level("INFO", "embedzoo")
    traced = ez.train("sgns", "demo", dim=8, epochs=1, device="cpu")
    assert "autograd" not in caplog.text
    monkeypatch.delitem(sys.modules, "embedzoo.trainers.gradient.tape")
    monkeypatch.delattr("torch.utils._python_dispatch.TorchDispatchMode")
    plain = ez.train("sgns", "demo", dim=8, epochs=1, device="cpu")
    assert "autograd is used (ImportError" in caplog.text
    np.testing.assert_allclose(plain.matrix, traced.matrix, atol=1e-3)
