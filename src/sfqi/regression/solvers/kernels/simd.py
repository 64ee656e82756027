"""A vector of 64 bytes for compiled code: 8 doubles or 16 singles, held in registers.

The solvers' loops are too short for the compiler to vectorise well, and their matrices too small
for BLAS. LLVM maps these vectors to whatever the processor has. Bounds are checked only with
NUMBA_BOUNDSCHECK=1.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

# Numba's annotations would count the typing context as an argument of the calls.
intrinsic: Any = extending.intrinsic

WIDTH = 8
SINGLE_WIDTH = 16
INDEX = ir.IntType(32)
BITS = ir.VectorType(INDEX, SINGLE_WIDTH)


@extending.register_jitable
def padded(length: int, width: int = WIDTH) -> int:
    """Round up to a whole number of lanes. Python and compiled code can both call it."""
    return (length + width - 1) & -width


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype, self.count = dtype, 512 // dtype.bitwidth
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.count))


SINGLES = Lanes(types.float32)


def _address(context: Any, builder: Any, signature: Any, values: Any, count: int) -> Any:
    """A pointer to `count` numbers, given an array and an index as the first two arguments.

    With a count of 0 it need not be valid.
    """
    kind, index_kind = signature.args[:2]
    array = context.make_array(kind)(context, builder, values[0])
    index = cgutils.unpack_tuple(builder, values[1]) if kind.ndim > 1 else [values[1]]
    kinds = index_kind if kind.ndim > 1 else [index_kind]
    index = [context.cast(builder, i, k, types.intp) for i, k in zip(index, kinds, strict=True)]
    if count and context.enable_boundscheck:
        shape, last = cgutils.unpack_tuple(builder, array.shape), index[-1].type(count - 1)
        places = [*zip(index, shape, strict=True), (builder.add(index[-1], last), shape[-1])]
        for place, size in places:
            cgutils.do_boundscheck(context, builder, place, size)
    pointer = cgutils.get_item_pointer(context, builder, kind, array, index)
    vector = ir.VectorType(context.get_value_type(kind.dtype), count or 1)
    return builder.bitcast(pointer, vector.as_pointer())


def _shuffle(builder: Any, vector: Any, places: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(INDEX, len(places))(places))


def _repeat(builder: Any, value: Any, count: int) -> Any:
    vector = builder.insert_element(ir.VectorType(value.type, count)(None), value, INDEX(0))
    return _shuffle(builder, vector, [0] * count)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """The numbers from array[index] on, along the last axis."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        count = signature.return_type.count
        return builder.load(_address(context, builder, signature, values, count), align=1)

    return (Lanes(array.dtype)(array, index), emit) if array.layout == "C" else None


@intrinsic
def load_as_singles(_: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        doubles = builder.load(_address(context, builder, signature, values, SINGLE_WIDTH), align=1)
        return builder.fptrunc(doubles, context.get_value_type(SINGLES))

    return (SINGLES(array, index), emit) if array.layout == "C" else None


@intrinsic
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values, lanes.count), 1)

    fits = array.layout == "C" and array.dtype == lanes.dtype
    return (types.void(array, index, lanes), emit) if fits else None


def _prefetcher(locality: int) -> Any:
    @intrinsic
    def fetch(_: Any, array: Any, index: Any) -> Any:
        """Start to bring array[index] into the cache. An index out of bounds is harmless."""

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
            pointer = _address(context, builder, signature, values, 0)
            kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, INDEX, INDEX, INDEX])
            function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
            pointer = builder.bitcast(pointer, cgutils.voidptr_t)
            builder.call(function, [pointer, INDEX(0), INDEX(locality), INDEX(1)])

        return types.void(array, index), emit

    return fetch


prefetch = _prefetcher(3)
# To the second-level cache, which can wait for more reads at once.
prefetch_far = _prefetcher(2)


@intrinsic
def repeat(_: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _repeat(builder, values[0], signature.return_type.count)

    return Lanes(value)(value), emit


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = values[0]
        while (half := vector.type.count // 2) > 0:
            low, high = list(range(half)), list(range(half, 2 * half))
            vector = builder.fadd(_shuffle(builder, vector, low), _shuffle(builder, vector, high))
        return builder.extract_element(vector, INDEX(0))

    return lanes.dtype(lanes), emit


@intrinsic
def after(_: Any, lanes: Any, place: Any) -> Any:
    """Zero the lanes up to and including `place`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        places = ir.VectorType(values[1].type, lanes.count)(list(range(lanes.count)))
        kept = builder.icmp_signed(">", places, _repeat(builder, values[1], lanes.count))
        return builder.select(kept, values[0], values[0].type(None))

    return lanes(lanes, types.intp), emit


@intrinsic
def pack(_: Any, first: Any, second: Any) -> Any:
    """The upper 16 bits of two singles in one. As a single, it is within 2⁻⁷ of the first."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        high, low = (builder.bitcast(value, BITS) for value in values)
        bits = builder.or_(builder.and_(high, BITS(-1 << 16)), builder.lshr(low, BITS(16)))
        return builder.bitcast(bits, values[0].type)

    return SINGLES(SINGLES, SINGLES), emit


@intrinsic
def second_of(_: Any, packed: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.shl(builder.bitcast(values[0], BITS), BITS(16))
        return builder.bitcast(bits, values[0].type)

    return SINGLES(SINGLES), emit


def _define(operation: Callable[..., Any], instruction: str) -> None:
    @type_callable(operation)
    def result_type(_: Any) -> Any:
        return lambda left, right: left if isinstance(left, Lanes) and left == right else None

    @lower_builtin(operation, Lanes, Lanes)
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return getattr(builder, instruction)(*values, flags=["contract"])


for _operation, _instruction in (
    (operator.add, "fadd"),
    (operator.iadd, "fadd"),
    (operator.sub, "fsub"),
    (operator.isub, "fsub"),
    (operator.mul, "fmul"),
):
    _define(_operation, _instruction)
