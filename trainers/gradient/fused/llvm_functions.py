"""Compiles a generated function to a SIMD loop that the Numba kernels call through a pointer.

It goes straight to Numba's LLVM, which takes milliseconds, so only the loss-independent kernels need a cache.
"""

import math
import threading
from functools import cache
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from embedzoo.compute import simd
from embedzoo.trainers.gradient.fused.expressions import Function, Instruction
from embedzoo.trainers.gradient.fused.generator import CELL_ARGUMENTS, ROW_ARGUMENTS

_FLOAT, _INDEX = ir.FloatType(), ir.IntType(64)
_FLOATS, _INTEGERS = simd.VECTOR, simd.INTEGERS
_POINTER = _FLOAT.as_pointer()
_SIGNATURE = ir.FunctionType(ir.VoidType(), [_POINTER] * 5 + [_INDEX] * 2)
_ARITHMETIC = {"add": "fadd", "sub": "fsub", "mul": "fmul", "div": "fdiv"}
_COMPARISONS = {"if_less": "<", "if_equal": "=="}
_MANTISSA_BITS = 23
_lock = threading.Lock()


@intrinsic
def call_function(
    typing_context: Any,
    address: Any,
    scores: Any,
    cell_inputs: Any,
    row_inputs: Any,
    constants: Any,
    totals: Any,
    first_cell: Any,
    cell_count: Any,
) -> Any:
    """Call a compiled function on `cell_count` cells of one row.

    `cell_inputs[:, first_cell:]` has a row for each of CELL_ARGUMENTS after the score, and then for each
    column feature. `row_inputs` holds ROW_ARGUMENTS and then the row features. The first output replaces
    `scores`, padded with zeros to a whole vector, and the sums of the other two are added to `totals`.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        arrays = [context.make_array(signature.args[k])(context, builder, arguments[k]) for k in range(1, 6)]
        pointers = [array.data for array in arrays]
        pointers[1] = builder.gep(pointers[1], [arguments[6]])
        stride = builder.extract_value(arrays[1].shape, 1)
        builder.call(
            builder.inttoptr(arguments[0], _SIGNATURE.as_pointer()), [*pointers, stride, arguments[7]]
        )
        return context.get_dummy_value()

    integer = types.int64
    return types.void(integer, scores, cell_inputs, row_inputs, constants, totals, integer, integer), generate


def compile_function(function: Function) -> int:
    """Return the address of the machine code, which stays valid for the life of the process."""
    with _lock:
        return _compile_module(function).get_function_address("cell_function")


@cache
def _compile_module(function: Function) -> binding.ExecutionEngine:
    target = binding.Target.from_triple(binding.get_process_triple())
    machine = target.create_target_machine(*simd.get_processor(), opt=2, jit=True)
    engine = binding.create_mcjit_compiler(binding.parse_assembly(str(_build_module(function))), machine)
    engine.finalize_object()
    return engine


def _build_module(function: Function) -> ir.Module:
    module = ir.Module()
    module.triple = binding.get_process_triple()
    definition = ir.Function(module, _SIGNATURE, "cell_function")
    builder = ir.IRBuilder(definition.append_basic_block())
    scores, _, _, _, totals, _, cell_count = definition.args
    sums = [cgutils.alloca_once_value(builder, _FLOATS(None)) for _ in function.outputs[1:]]
    with cgutils.for_range_slice(builder, _INDEX(0), cell_count, _INDEX(simd.LANES)) as (cell, _):
        values: list[ir.Value] = []
        for instruction in function.instructions:
            operands = [values[index] for index in instruction.operands]
            values.append(_emit_instruction(builder, instruction, operands, cell))
        is_cell = simd.emit_lane_mask(builder, builder.sub(cell_count, cell))
        first, *others = (
            None if index is None else builder.select(is_cell, values[index], _FLOATS(None))
            for index in function.outputs
        )
        simd.emit_store(builder, scores, cell, _FLOATS(None) if first is None else first)
        for output, total in zip(others, sums, strict=True):
            if output is not None:
                builder.store(builder.fadd(builder.load(total), output), total)
    for index, (output_index, total) in enumerate(zip(function.outputs[1:], sums, strict=True)):
        if output_index is not None:
            pointer = builder.gep(totals, [_INDEX(index)])
            builder.store(
                builder.fadd(builder.load(pointer), simd.emit_sum(builder, builder.load(total))), pointer
            )
    builder.ret_void()
    return module


def _emit_instruction(builder: Any, instruction: Instruction, operands: list[Any], cell: Any) -> Any:
    scores, cell_inputs, row_inputs, constants, _, stride, _ = builder.function.args

    def load_scalar(pointer: Any, index: int) -> Any:
        return simd.emit_load_broadcast(builder, pointer, _INDEX(index))

    def load_cells(index: int) -> Any:
        if index == 0:
            return simd.emit_load(builder, scores, cell)
        return simd.emit_load(builder, cell_inputs, builder.add(builder.mul(stride, _INDEX(index - 1)), cell))

    match instruction:
        case ("literal", _, float(number)):
            return _FLOATS(number)
        case ("constant", _, int(index)):
            return load_scalar(constants, index)
        case ("row_feature", _, int(index)):
            return load_scalar(row_inputs, len(ROW_ARGUMENTS) + index)
        case ("column_feature", _, int(index)):
            return load_cells(len(CELL_ARGUMENTS) + index)
        case ("argument", _, name) if name in ROW_ARGUMENTS:
            return load_scalar(row_inputs, ROW_ARGUMENTS.index(name))
        case ("argument", _, name):
            return load_cells(CELL_ARGUMENTS.index(name))
        case (operator, _, _) if operator in _ARITHMETIC:
            return getattr(builder, _ARITHMETIC[operator])(*operands, flags=("contract",))
        case (operator, _, _) if operator in _COMPARISONS:
            return builder.select(builder.fcmp_ordered(_COMPARISONS[operator], *operands[:2]), *operands[2:])
        case ("sqrt", _, _):
            return simd.emit_intrinsic(builder, "sqrt", *operands)
    return {"exp": _emit_exp, "log": _emit_log}[instruction.operator](builder, *operands)


def _emit_polynomial(builder: Any, x: Any, coefficients: list[float]) -> Any:
    """Horner's rule. `coefficients` starts with the constant term."""
    result = _FLOATS(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        result = simd.emit_intrinsic(builder, "fmuladd", result, x, _FLOATS(coefficient))
    return result


def _emit_exp(builder: Any, x: Any) -> Any:
    """exp(x) = 2^n * exp(r), with n the integer nearest to x / log(2). llvm.exp is not vectorized."""
    # Adding 1.5 * 2^23 rounds to an integer, which is then the low bits of the sum.
    rounding = _FLOATS(1.5 * 2**_MANTISSA_BITS)
    shifted = simd.emit_intrinsic(builder, "fmuladd", x, _FLOATS(1 / math.log(2)), rounding)
    exponent, remainder = builder.fsub(shifted, rounding), x
    for term in (355 / 512, math.log(2) - 355 / 512):  # the first has few bits, so its product is exact
        remainder = simd.emit_intrinsic(builder, "fmuladd", exponent, _FLOATS(-term), remainder)
    biased = builder.add(builder.bitcast(shifted, _INTEGERS), _INTEGERS(127))
    power = builder.bitcast(builder.shl(biased, _INTEGERS(_MANTISSA_BITS)), _FLOATS)
    result = builder.fmul(
        _emit_polynomial(builder, remainder, [1 / math.factorial(k) for k in range(7)]), power
    )
    result = builder.select(builder.fcmp_ordered("<", x, _FLOATS(-87.0)), _FLOATS(0.0), result)
    return builder.select(builder.fcmp_ordered(">", x, _FLOATS(88.0)), _FLOATS(math.inf), result)


def _emit_log(builder: Any, x: Any) -> Any:
    """log(x) = n * log(2) + 2 * atanh((m - 1) / (m + 1)), for x = m * 2^n with m within sqrt(2) of 1."""
    bits = builder.bitcast(x, _INTEGERS)
    lower_bound = builder.bitcast(_FLOATS(0.5**0.5), _INTEGERS)
    exponent = builder.ashr(builder.sub(bits, lower_bound), _INTEGERS(_MANTISSA_BITS))
    mantissa = builder.bitcast(builder.sub(bits, builder.shl(exponent, _INTEGERS(_MANTISSA_BITS))), _FLOATS)
    ratio = builder.fdiv(builder.fsub(mantissa, _FLOATS(1.0)), builder.fadd(mantissa, _FLOATS(1.0)))
    series = _emit_polynomial(builder, builder.fmul(ratio, ratio), [2 / (2 * k + 1) for k in range(5)])
    result = simd.emit_intrinsic(
        builder,
        "fmuladd",
        builder.sitofp(exponent, _FLOATS),
        _FLOATS(math.log(2)),
        builder.fmul(series, ratio),
    )
    result = builder.select(builder.fcmp_ordered("<", x, _FLOATS(math.inf)), result, x)
    result = builder.select(builder.fcmp_ordered("==", x, _FLOATS(0.0)), _FLOATS(-math.inf), result)
    return builder.select(builder.fcmp_ordered("<", x, _FLOATS(0.0)), _FLOATS(math.nan), result)
