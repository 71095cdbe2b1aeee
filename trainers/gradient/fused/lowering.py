"""Translates the torch operators that a traced derivative may hold into scalar expressions."""

import math
from collections.abc import Callable
from typing import Any

import torch

from embedzoo.trainers.gradient.fused.expressions import Expression, Operand, select, to_expression


class UnsupportedLossError(Exception):
    """No kernel can be generated for the loss. The message says why."""


def lower_operation(
    to_operand: Callable[[Any], Any], operation: Any, *arguments: Any, **keywords: Any
) -> Expression | tuple:
    """Apply a torch operator to expressions. `to_operand` converts the numbers among its arguments."""
    name = getattr(operation, "overloadpacket", operation).__name__
    if name == "__getitem__":
        return arguments[0][arguments[1]]
    if name not in _LOWERINGS:
        raise UnsupportedLossError(f"its derivative uses the operator {name}")
    if name == "pow" and isinstance(arguments[1], int | float) and (2 * arguments[1]) % 1 == 0:
        return _raise_to_half_integer(arguments[0], arguments[1])
    return _LOWERINGS[name](*map(to_operand, arguments), **{k: to_operand(v) for k, v in keywords.items()})


def _raise_to_half_integer(base: Expression, exponent: float) -> Expression:
    if exponent < 0:
        return 1 / _raise_to_half_integer(base, -exponent)
    if exponent <= 1:
        return {0: to_expression(1), 0.5: base.sqrt(), 1: base}[exponent]
    if exponent % 2:
        remainder = exponent % 1 or 1
        return _raise_to_half_integer(base, exponent - remainder) * _raise_to_half_integer(base, remainder)
    root = _raise_to_half_integer(base, exponent / 2)
    return root * root


def _sigmoid(x: Expression) -> Expression:
    return 1 / (1 + (-x).exp())


def _log1p(x: Expression) -> Expression:
    """Goldberg's correction for the rounding error of 1 + x."""
    total = 1 + x
    return select(total.eq(1), x, total.log() * select(x > 1, 1, x / (total - 1)))


def _expm1(x: Expression) -> Expression:
    return select(abs(x) < 0.05, x + x * x * (1 / 2 + x * (1 / 6 + x / 24)), x.exp() - 1)


def _tanh(x: Expression) -> Expression:
    decay = _expm1(-2 * abs(x))
    return _sign(x) * -decay / (decay + 2)


def _sign(x: Expression) -> Expression:
    return (x > 0) - (x < 0)


def _softplus(x: Expression, beta: Operand = 1, threshold: Operand = 20) -> Expression:
    return select(x * beta > threshold, x, _log1p((x * beta).exp()) / beta)


def _clamp(x: Expression, min: Operand | None = None, max: Operand | None = None) -> Expression:
    x = x if min is None else x.maximum(min)
    return x if max is None else x.minimum(max)


def _divide(x: Expression, y: Expression, rounding_mode: str | None = None) -> Expression:
    if rounding_mode:
        raise UnsupportedLossError("its derivative divides with rounding")
    return x / y


def _convert(x: Expression, dtype: torch.dtype = torch.float32, **_: Any) -> Expression:
    if dtype not in (torch.float32, torch.bool):
        raise UnsupportedLossError(f"its derivative converts to {dtype}")
    return x if dtype == torch.float32 else 1 - x.eq(0)


def _scale(x: Expression, alpha: Operand | None) -> Expression:
    return x if alpha is None else x * alpha


_LOWERINGS: dict[str, Callable[..., Any]] = {
    "add": lambda x, y, alpha=None: x + _scale(y, alpha),
    "sub": lambda x, y, alpha=None: x - _scale(y, alpha),
    "rsub": lambda x, y, alpha=None: y - _scale(x, alpha),
    "mul": lambda x, y: x * y,
    "div": _divide,
    "reciprocal": lambda x: 1 / x,
    "pow": lambda x, y: select(y.eq(0), 1, (y * x.log()).exp()),
    "sqrt": Expression.sqrt,
    "rsqrt": lambda x: 1 / x.sqrt(),
    "exp": Expression.exp,
    "expm1": _expm1,
    "log": Expression.log,
    "log1p": _log1p,
    "log2": lambda x: x.log() / math.log(2),
    "log10": lambda x: x.log() / math.log(10),
    "xlogy": lambda x, y: select(x.eq(0), 0, x * y.log()),
    "logaddexp": lambda x, y: x.maximum(y) + _log1p((-abs(x - y)).exp()),
    "sinh": lambda x: (_expm1(x) - _expm1(-x)) / 2,
    "cosh": lambda x: (x.exp() + (-x).exp()) / 2,
    "acosh": lambda x: (x + (x * x - 1).sqrt()).log(),
    "tanh": _tanh,
    "tanh_backward": lambda gradient, y: gradient * (1 - y * y),
    "sigmoid": _sigmoid,
    "sigmoid_backward": lambda gradient, y: gradient * y * (1 - y),
    "log_sigmoid_forward": lambda x: (-_softplus(-x), None),
    "softplus": _softplus,
    "softplus_backward": lambda gradient, x, beta, limit: (
        gradient * select(x * beta > limit, 1, _sigmoid(x * beta))
    ),
    "relu": lambda x: x.maximum(0),
    "threshold_backward": lambda gradient, x, threshold: select(x > threshold, gradient, 0),
    "huber_loss_backward": lambda gradient, x, y, reduction, delta: gradient * _clamp(x - y, -delta, delta),
    "smooth_l1_loss_backward": lambda gradient, x, y, reduction, beta: (
        gradient * _clamp((x - y) / beta, -1, 1)
    ),
    "mse_loss_backward": lambda gradient, x, y, reduction: gradient * 2 * (x - y),
    "abs": abs,
    "sgn": _sign,
    "sign": _sign,
    "minimum": Expression.minimum,
    "maximum": Expression.maximum,
    "clamp": _clamp,
    "clamp_min": Expression.maximum,
    "clamp_max": Expression.minimum,
    "where": select,
    "masked_fill": lambda x, mask, value: select(mask, value, x),
    "eq": Expression.eq,
    "ne": lambda x, y: 1 - x.eq(y),
    "isnan": lambda x: 1 - x.eq(x),
    "lt": lambda x, y: x < y,
    "gt": lambda x, y: x > y,
    "le": lambda x, y: 1 - (x > y),
    "ge": lambda x, y: 1 - (x < y),
    **dict.fromkeys(("logical_and", "bitwise_and"), Expression.minimum),
    **dict.fromkeys(("logical_or", "bitwise_or"), Expression.maximum),
    **dict.fromkeys(("logical_not", "bitwise_not"), lambda x: x.eq(0)),
    **dict.fromkeys(("clone", "_to_copy"), _convert),
}
