"""Arithmetic on runs of LANES float32 cells. Numba would unroll such a loop, not vectorise it."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

LANES = 10
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


def _run_at(context: Any, builder: Any, kind: Any, array: Any, start: Any) -> Any:
    cells = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(cells, [start]), _VECTOR.as_pointer())


def _add(typing_context: Any, target: Any, to: Any, source: Any, start: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        run = _run_at(context, builder, target, *arguments[:2])
        added = builder.load(_run_at(context, builder, source, *arguments[2:]), align=4)
        builder.store(builder.fadd(builder.load(run, align=4), added), run, align=4)

    return types.void(target, types.int64, source, types.int64), generate


def _scale(typing_context: Any, target: Any, to: Any, factors: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        run = _run_at(context, builder, target, *arguments[:2])
        starts = (ir.IntType(64)(start) for start in (LANES, 0))
        choices = (_run_at(context, builder, factors, arguments[2], start) for start in starts)
        is_set = builder.trunc(arguments[3], ir.IntType(LANES))
        is_set = builder.bitcast(is_set, ir.VectorType(ir.IntType(1), LANES))
        chosen = builder.select(is_set, *(builder.load(choice, align=4) for choice in choices))
        builder.store(builder.fmul(builder.load(run, align=4), chosen), run, align=4)

    return types.void(target, types.int64, factors, types.int64), generate


# target[to + lane] += source[start + lane]
add_lanes: Any = intrinsic(_add)
# target[to + lane] *= factors[bit number `lane` of bits, lane]
scale_lanes: Any = intrinsic(_scale)
