"""What Numba's loops share: how they are compiled, a hash, and three processor instructions."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core.caching import FunctionCache
from numba.extending import intrinsic

_MIX, _HALF = np.uint64(0x2545F4914F6CDD1D), np.uint64(32)
_SHARED_SOURCES = (
    "compute/*.py",
    "trainers/gradient/*sampling.py",
    "trainers/gradient/fused/llvm_functions.py",
)


class _KernelCache(FunctionCache):
    """Numba's cache notices a change only in a kernel's own file, and fails the call if it cannot write."""

    def _index_key(self, signature: Any, codegen: Any) -> tuple:
        return *super()._index_key(signature, codegen), _compute_source_stamp()

    def save_overload(self, signature: Any, data: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, data)


def kernel(loop: Callable[..., Any] | None = None, *, allocates: bool = True, **options: Any) -> Any:
    """Compile `loop` without the GIL, so that threads run in parallel, and cache its machine code.

    With `allocates=False` it cannot create arrays, and spends no time on their reference counts. `options`
    are Numba's.
    """
    if loop is None:
        return partial(kernel, allocates=allocates, **options)
    dispatcher = njit(nogil=True, error_model="numpy", _nrt=allocates, no_cfunc_wrapper=True, **options)(loop)
    with suppress(RuntimeError):  # neither the package nor the home directory can be written
        dispatcher._cache = _KernelCache(loop)
    return dispatcher


@cache
def _compute_source_stamp() -> int:
    """A checksum of the modules whose code or constants are compiled into other modules' kernels."""
    root = Path(__file__).parents[1]
    return zlib.crc32(
        b"".join(path.read_bytes() for pattern in _SHARED_SOURCES for path in sorted(root.glob(pattern)))
    )


@intrinsic
def fetch_and_increment(typing_context: Any, counter: Any) -> Any:
    """Atomically add 1 to `counter[0]`, an int64, and return its earlier value."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        return builder.atomic_rmw("add", data, ir.IntType(64)(1), "monotonic")

    return types.int64(counter), generate


@intrinsic
def prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """Start loading `array[index]` into the cache. An index out of range is harmless."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        byte_pointer, word = ir.IntType(8).as_pointer(), ir.IntType(32)
        address = builder.bitcast(builder.gep(data, [arguments[1]]), byte_pointer)
        shape = ir.FunctionType(ir.VoidType(), [byte_pointer, word, word, word])
        function = builder.module.declare_intrinsic("llvm.prefetch", [byte_pointer], shape)
        builder.call(function, [address, word(0), word(3), word(1)])
        return context.get_dummy_value()

    return types.void(array, types.int64), generate


@intrinsic
def lowest_bit(typing_context: Any, bits: Any) -> Any:
    """The place of the lowest set bit of a non-zero int64."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(1))

    return types.int64(types.int64), generate


@kernel
def scrambled(bits: np.uint64) -> np.uint64:
    """A hash. Unsigned, since the compiler assumes that signed products never overflow."""
    for _ in range(2):
        bits = (bits ^ bits >> _HALF) * _MIX
    return bits ^ bits >> _HALF
