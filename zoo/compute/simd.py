"""A SIMD vector of float32, for Numba loops and for generated LLVM code.

LLVM's own vectorizer spends longer entering and leaving a loop of 100 numbers than inside it. These are its
portable vector operations, so the same loops compile for x86 and for ARM. An index counts from the start of
a C-contiguous array, and nothing checks its bounds.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, models, register_model

LANES = 16  # one register under AVX-512, and two or four on other processors
_FLOAT, _LANE_INDEX, _INDEX = ir.FloatType(), ir.IntType(32), ir.IntType(64)
VECTOR, INTEGERS = ir.VectorType(_FLOAT, LANES), ir.VectorType(_LANE_INDEX, LANES)


def aligned_zeros(row_count: int, width: int) -> np.ndarray:
    """Starts on a cache line. NumPy also asks for huge pages, which torch does not."""
    buffer = np.zeros(row_count * width + LANES, np.float32)
    return buffer[-buffer.ctypes.data // 4 % LANES :][: row_count * width].reshape(row_count, width)


def get_processor() -> tuple[str, str]:
    """The name and the features of the processor that Numba compiles for."""
    return cpu_target.target_context.codegen().magic_tuple()[1:]


def emit_load(builder: Any, pointer: Any, index: Any) -> Any:
    return builder.load(builder.bitcast(builder.gep(pointer, [index]), VECTOR.as_pointer()), align=4)


def emit_load_broadcast(builder: Any, pointer: Any, index: Any) -> Any:
    return emit_broadcast(builder, builder.load(builder.gep(pointer, [index])))


def emit_store(builder: Any, pointer: Any, index: Any, vector: Any) -> None:
    builder.store(vector, builder.bitcast(builder.gep(pointer, [index]), vector.type.as_pointer()), align=4)


def emit_broadcast(builder: Any, scalar: Any) -> Any:
    vector = builder.insert_element(ir.VectorType(scalar.type, LANES)(ir.Undefined), scalar, _LANE_INDEX(0))
    return _emit_shuffle(builder, vector, vector, [0] * LANES)


def emit_intrinsic(builder: Any, name: str, *vectors: Any) -> Any:
    """Call the element-wise intrinsic llvm.`name`."""
    vector_type = vectors[0].type
    signature = ir.FunctionType(vector_type, [vector_type] * len(vectors))
    function = cgutils.get_or_insert_function(
        builder.module, signature, f"llvm.{name}.v{vector_type.count}f32"
    )
    return builder.call(function, vectors)


def emit_lane_mask(builder: Any, lane_count: Any) -> Any:
    """True in the first `lane_count` lanes."""
    limit = emit_broadcast(builder, builder.trunc(lane_count, _LANE_INDEX))
    return builder.icmp_signed("<", INTEGERS(list(range(LANES))), limit)


def emit_compress(builder: Any, vector: Any, mask: Any) -> Any:
    """The lanes that `mask` selects, moved to the front, and then zeros."""
    signature = ir.FunctionType(VECTOR, [VECTOR, mask.type, VECTOR])
    name = f"llvm.experimental.vector.compress.v{LANES}f32"
    return builder.call(
        cgutils.get_or_insert_function(builder.module, signature, name), [vector, mask, VECTOR(None)]
    )


def emit_sum(builder: Any, vector: Any) -> Any:
    return builder.extract_element(_emit_sums(builder, [vector]), _LANE_INDEX(0))


def _emit_shuffle(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_LANE_INDEX, len(lanes))(lanes))


def _emit_sums(builder: Any, vectors: list[Any]) -> Any:
    """One vector with the sum of each of `vectors`. Each stage halves two partial sums at once."""
    group = LANES
    while group > 1:
        pairs = list(zip(vectors[::2], vectors[1::2], strict=False)) or [(vectors[0], vectors[0])]
        lower = [k for k in range(vectors[0].type.count * min(len(vectors), 2)) if k % group < group // 2]
        halves = lower, [k + group // 2 for k in lower]
        vectors = [builder.fadd(*(_emit_shuffle(builder, *pair, half) for half in halves)) for pair in pairs]
        group //= 2
    return vectors[0]


class _VectorType(types.Type):
    pass


_vector = _VectorType("simd_vector")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, VECTOR)


def define_intrinsic(signature: Any, emit: Callable[..., Any]) -> tuple[Any, Callable[..., Any]]:
    """What an `intrinsic` returns. `emit` takes the builder and the arguments, with arrays as structures."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        values = [
            context.make_array(numba_type)(context, builder, value)
            if isinstance(numba_type, types.Array)
            else value
            for numba_type, value in zip(signature.args, arguments, strict=True)
        ]
        result = emit(builder, *values)
        return context.get_dummy_value() if signature.return_type == types.void else result

    return signature, generate


@intrinsic
def load(typing_context: Any, array: Any, index: Any) -> Any:
    return define_intrinsic(
        _vector(array, types.int64), lambda builder, array, index: emit_load(builder, array.data, index)
    )


@intrinsic
def store(typing_context: Any, array: Any, index: Any, vector: Any) -> Any:
    return define_intrinsic(
        types.void(array, types.int64, _vector),
        lambda builder, array, index, vector: emit_store(builder, array.data, index, vector),
    )


@intrinsic
def load_broadcast(typing_context: Any, array: Any, index: Any) -> Any:
    """One number of the array in every lane."""
    return define_intrinsic(
        _vector(array, types.int64),
        lambda builder, array, index: emit_load_broadcast(builder, array.data, index),
    )


@intrinsic
def broadcast(typing_context: Any, number: Any) -> Any:
    return define_intrinsic(_vector(types.float32), emit_broadcast)


@intrinsic
def zeros(typing_context: Any) -> Any:
    return define_intrinsic(_vector(), lambda builder: VECTOR(None))


@intrinsic
def multiply(typing_context: Any, first: Any, second: Any) -> Any:
    return define_intrinsic(_vector(_vector, _vector), ir.IRBuilder.fmul)


@intrinsic
def fma(typing_context: Any, first: Any, second: Any, addend: Any) -> Any:
    """first * second + addend"""
    return define_intrinsic(
        _vector(_vector, _vector, _vector),
        lambda builder, *vectors: emit_intrinsic(builder, "fmuladd", *vectors),
    )


@intrinsic
def sum_lanes(typing_context: Any, vector: Any) -> Any:
    return define_intrinsic(types.float32(_vector), emit_sum)


@intrinsic
def store_sums(typing_context: Any, array: Any, index: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """Write the sums of four vectors' lanes to four consecutive entries."""
    return define_intrinsic(
        types.void(array, types.int64, *[_vector] * 4),
        lambda builder, array, index, *vectors: emit_store(
            builder, array.data, index, _emit_sums(builder, list(vectors))
        ),
    )


@intrinsic
def transpose_block(typing_context: Any, source: Any, row: Any, column: Any, target: Any) -> Any:
    """Copy the LANES x LANES block at source[row, column], transposed, to target[column, row]."""

    def emit(builder: Any, source: Any, row: Any, column: Any, target: Any) -> None:
        def locate(array: Any, row: Any, offset: int, column: Any) -> Any:
            stride = builder.extract_value(array.shape, 1)
            return builder.add(builder.mul(builder.add(row, _INDEX(offset)), stride), column)

        vectors = [emit_load(builder, source.data, locate(source, row, k, column)) for k in range(LANES)]
        half = LANES // 2
        interleavings = [[start + k // 2 + k % 2 * LANES for k in range(LANES)] for start in (0, half)]
        for _ in range(half.bit_length()):
            pairs = zip(vectors[:half], vectors[half:], strict=True)
            vectors = [_emit_shuffle(builder, *pair, lanes) for pair in pairs for lanes in interleavings]
        for k, vector in enumerate(vectors):
            emit_store(builder, target.data, locate(target, column, k, row), vector)

    return define_intrinsic(types.void(source, types.int64, types.int64, target), emit)
