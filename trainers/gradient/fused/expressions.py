"""Scalar expressions over a few primitives, and their translation to straight-line code."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

type Operand = Expression | float


class Instruction(NamedTuple):
    """`operands` are indices of earlier instructions.

    The operators are add, sub, mul, div, sqrt, exp and log; if_less and if_equal, which compare their first
    two operands and select the third or else the fourth; and the leaves, which have a `value`: literal,
    argument (by name), and row_feature, column_feature and constant (by index).
    """

    operator: str
    operands: tuple[int, ...]
    value: float | str | None


class Function(NamedTuple):
    instructions: tuple[Instruction, ...]
    outputs: tuple[int | None, ...]  # indices of instructions; None stands for 0


@dataclass(frozen=True, eq=False)
class Expression:
    """A float32 value. Its methods mirror a tensor's, and a comparison gives 1 or 0."""

    operator: str
    operands: tuple["Expression", ...] = ()
    value: float | str | None = None

    def __add__(self, other: Operand) -> "Expression":
        return build_expression("add", self, other)

    def __sub__(self, other: Operand) -> "Expression":
        return build_expression("sub", self, other)

    def __rsub__(self, other: Operand) -> "Expression":
        return build_expression("sub", other, self)

    def __mul__(self, other: Operand) -> "Expression":
        return build_expression("mul", self, other)

    def __truediv__(self, other: Operand) -> "Expression":
        return build_expression("div", self, other)

    def __rtruediv__(self, other: Operand) -> "Expression":
        return build_expression("div", other, self)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> "Expression":
        return self * -1

    def __abs__(self) -> "Expression":
        return self.maximum(-self)

    def __lt__(self, other: Operand) -> "Expression":
        return build_expression("if_less", self, other, 1, 0)

    def __gt__(self, other: Operand) -> "Expression":
        return build_expression("if_less", other, self, 1, 0)

    def eq(self, other: Operand) -> "Expression":
        return build_expression("if_equal", self, other, 1, 0)

    def minimum(self, other: Operand) -> "Expression":
        return build_expression("if_less", other, self, other, self)

    def maximum(self, other: Operand) -> "Expression":
        return build_expression("if_less", self, other, other, self)

    def sqrt(self) -> "Expression":
        return build_expression("sqrt", self)

    def exp(self) -> "Expression":
        return build_expression("exp", self)

    def log(self) -> "Expression":
        return build_expression("log", self)


def build_expression(operator: str, *operands: Operand) -> Expression:
    return Expression(operator, tuple(map(to_expression, operands)))


def to_expression(operand: Operand) -> Expression:
    return operand if isinstance(operand, Expression) else Expression("literal", value=float(operand))


def select(condition: Expression, if_true: Operand, if_false: Operand) -> Expression:
    return build_expression("if_equal", condition, 0, if_false, if_true)


def linearize_expressions(outputs: Sequence[Expression | None]) -> Function:
    """Order the operations that `outputs` depend on, computing each common subexpression once."""
    indices: dict[Instruction, int] = {}
    visited: dict[Expression, int] = {}

    def visit(expression: Expression) -> int:
        if expression not in visited:
            operands = tuple(map(visit, expression.operands))
            instruction = Instruction(expression.operator, operands, expression.value)
            visited[expression] = indices.setdefault(instruction, len(indices))
        return visited[expression]

    output_indices = tuple(None if output is None else visit(output) for output in outputs)
    return Function(tuple(indices), output_indices)
