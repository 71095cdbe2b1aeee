"""Prints a generated function as Triton source, for the kernels to inline."""

import hashlib
import linecache
from functools import cache
from typing import Any

import triton
import triton.language as tl

from embedzoo.trainers.gradient.fused.expressions import Function, Instruction
from embedzoo.trainers.gradient.fused.generator import CELL_ARGUMENTS, ROW_ARGUMENTS

_PARAMETERS = ", ".join((*CELL_ARGUMENTS, *ROW_ARGUMENTS, "row_features", "column_features", "constants"))
_TEMPLATES = {
    "add": "{0} + {1}",
    "sub": "{0} - {1}",
    "mul": "{0} * {1}",
    "div": "{0} / {1}",
    "sqrt": "tl.sqrt({0})",
    "exp": "tl.exp({0})",
    "log": "tl.log({0})",
    "if_less": "tl.where({0} < {1}, {2}, {3})",
    "if_equal": "tl.where({0} == {1}, {2}, {3})",
    "literal": "tl.full((), {value!r}, tl.float32)",
    "argument": "{value}",
    "row_feature": "tl.load(row_features + {value})",
    "column_feature": "tl.load(column_features + {value})",
    "constant": "tl.load(constants + {value})",
}


@cache
def compile_function(function: Function) -> Any:
    """Return a `triton.jit` function. Its feature parameters are pointers to each cell's first feature."""
    lines = [f"v{index} = {_format_instruction(each)}" for index, each in enumerate(function.instructions)]
    outputs = ("tl.zeros_like(score)" if index is None else f"v{index}" for index in function.outputs)
    body = "".join(f"    {line}\n" for line in [*lines, f"return {', '.join(outputs)}"])
    name = f"cell_function_{hashlib.sha256(body.encode()).hexdigest()[:16]}"
    source, file_name = f"def {name}({_PARAMETERS}):\n{body}", f"<{name}>"
    linecache.cache[file_name] = len(source), None, source.splitlines(True), file_name  # Triton reads it back
    namespace: dict[str, Any] = {"tl": tl, "__name__": __name__}
    exec(compile(source, file_name, "exec"), namespace)
    return triton.jit(namespace[name])


def _format_instruction(instruction: Instruction) -> str:
    operands = (f"v{index}" for index in instruction.operands)
    return _TEMPLATES[instruction.operator].format(*operands, value=instruction.value)
