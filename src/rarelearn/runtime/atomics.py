"""Atomic counters, for kernels that share out work in steps too short for a thread pool."""

from typing import Any

from numba import types
from numba.extending import intrinsic


def _cell(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(array.data, [arguments[1]])


def _read(typing_context: Any, counters: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load_atomic(_cell(context, builder, signature, arguments), "acquire", 8)

    return types.int64(counters, types.int64), generate


atomic_read: Any = intrinsic(_read)


def _read_and_change(operation: str) -> Any:
    def define(typing_context: Any, counters: Any, index: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            cell = _cell(context, builder, signature, arguments)
            return builder.atomic_rmw(operation, cell, arguments[2], "acq_rel")

        return types.int64(counters, types.int64, types.int64), generate

    return intrinsic(define)


# Both take an int64 array, an index and a value, and return what the cell held before.
atomic_add = _read_and_change("add")
atomic_raise = _read_and_change("max")
