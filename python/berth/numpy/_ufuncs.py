"""Element-wise functions. The extension has berth's own, and the rest are made of them."""

import math
from collections.abc import Callable
from typing import Any

import numpy

from .._berth import arrays
from ._core import (
    BOOL,
    DOUBLE,
    EXACT_INTEGERS,
    INT,
    PYTHON_NUMBERS,
    Array,
    as_result,
    cast,
    copied,
    done,
    dtype_of,
    filled,
    ndarray,
    operand,
    plain,
    require,
    upload,
)
from ._dispatch import Function, native

# By NumPy's name. Each takes arrays and Python's numbers, and at least one array.
FORMULAS: dict[str, Function] = {}

_LAST_INT_AS_DOUBLE = math.nextafter(2.0**63, 0)


def values(*given: Any) -> list[Any]:
    """Numbers stay weak. An array of a type that berth lacks takes that of the result."""
    found = list(given)
    for i, value in enumerate(given):
        if type(value) is int and abs(value) >= EXACT_INTEGERS:
            found[i] = _promoted(value, given)
        elif type(value) is not ndarray and type(value) not in PYTHON_NUMBERS:
            is_foreign = isinstance(value, numpy.ndarray | numpy.generic) and value.dtype != BOOL
            found[i] = _promoted(plain(value), given) if is_foreign else operand(value)
    return found


def _promoted(value: Any, among: tuple[Any, ...]) -> Array:
    kinds = [v if type(v) in PYTHON_NUMBERS else getattr(v, "dtype", None) for v in among]
    if type(value) is not int and value.dtype in (INT, DOUBLE, numpy.float32):
        return upload(value)
    require(all(kind is not None for kind in kinds))
    dtype = dtype_of(numpy.result_type(*kinds))
    if type(value) is int:
        require(dtype.kind == "f" or -(2**63) <= value < 2**63)
    else:
        require(value.dtype != numpy.uint64)  # NumPy compares it with int64 exactly
    return upload(numpy.asarray(value, dtype))


def formula(name: str) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        FORMULAS[name] = function
        return function

    return register


def _binary(name: str, operator: str) -> Function:
    return formula(name)(lambda a, b: done(arrays.binary(operator, a, b)))


def _same(a: Array) -> Array:
    return as_result(a._copy())


def _all_are(value: bool, a: Array) -> Array:
    return as_result(filled(a.shape, value, BOOL, a._order))


def _unary(name: str, function: str, of_integers: Function | None = None) -> Function:
    """Unless told otherwise, NumPy makes float64 of int64, and float16 of bool."""

    def apply(a: Array) -> Array:
        result = arrays.unary(function, a)
        if result is not NotImplemented:
            return result
        require(a.dtype is INT or of_integers)
        return of_integers(a) if of_integers else apply(cast(a, DOUBLE))

    return formula(name)(apply)


def _signed(function: Function) -> Function:
    def apply(a: Array) -> Array:
        require(a.dtype is INT)
        return function(a)

    return apply


_binary("add", "ADD")
subtract = _binary("subtract", "SUB")
multiply = _binary("multiply", "MUL")
_binary("divide", "DIV")
remainder = _binary("remainder", "MOD")
minimum = _binary("minimum", "MINIMUM")
maximum = _binary("maximum", "MAXIMUM")
_binary("less", "LT")
_binary("less_equal", "LE")
_binary("greater", "GT")
_binary("greater_equal", "GE")
_binary("equal", "EQ")
_binary("not_equal", "NE")
_binary("bitwise_and", "AND")
_binary("bitwise_or", "OR")

sqrt = _unary("sqrt", "SQRT")
exp = _unary("exp", "EXP")
log = _unary("log", "LOG")
log1p = _unary("log1p", "LOG1P")
_unary("expm1", "EXPM1")
sin = _unary("sin", "SIN")
cos = _unary("cos", "COS")
_unary("tanh", "TANH")
rint = _unary("rint", "ROUND")
_unary("fabs", "ABS")
_unary("absolute", "ABS", lambda a: _same(a) if a.dtype is BOOL else maximum(a, 0 - a))
_unary("negative", "NEG", _signed(lambda a: 0 - a))
sign = _unary("sign", "SIGN", _signed(lambda a: minimum(maximum(a, -1), 1)))
floor = _unary("floor", "FLOOR", _same)
ceil = _unary("ceil", "CEIL", _same)
isnan = _unary("isnan", "IS_NAN", lambda a: _all_are(False, a))
isfinite = _unary("isfinite", "IS_FINITE", lambda a: _all_are(True, a))


def truth(a: Any) -> Any:
    return bool(a) if type(a) in PYTHON_NUMBERS else a if a.dtype is BOOL else a != 0


def _is_bool(a: Any) -> bool:
    return type(a) is bool or getattr(a, "dtype", None) is BOOL


def _is_nan(a: Any) -> Any:
    return isnan(a) if type(a) is ndarray else math.isnan(a)


def _floating(a: Array) -> Array:
    require(a.dtype is not BOOL)
    return cast(a, DOUBLE) if a.dtype is INT else a


def choose(condition: Array, a: Any, b: Any) -> Array:
    return done(arrays.where(condition, a, b))


def _logical(name: str, operator: str) -> None:
    formula(name)(lambda a, b: done(arrays.binary(operator, truth(a), truth(b))))


_logical("logical_and", "AND")
_logical("logical_or", "OR")
_logical("logical_xor", "NE")
formula("logical_not")(lambda a: a == (False if a.dtype is BOOL else 0))
formula("isinf")(lambda a: abs(a) == math.inf if a.dtype.kind == "f" else _all_are(False, a))
formula("invert")(lambda a: a < True if a.dtype is BOOL else _signed(lambda a: -1 - a)(a))
formula("trunc")(lambda a: as_result(choose(a < 0, ceil(a), floor(a))))
formula("fmin")(lambda a, b: _unless_nan(minimum(a, b), a, b))
formula("fmax")(lambda a, b: _unless_nan(maximum(a, b), a, b))
formula("exp2")(lambda a: 2.0 ** _floating(a))
formula("tan")(lambda a: sin(a) / cos(a))
formula("log2")(lambda a: _logarithm(a, 2.0))
formula("log10")(lambda a: _logarithm(a, 10.0))


def _unless_nan(result: Array, a: Any, b: Any) -> Array:
    for one, other in ((a, b), (b, a)):
        if type(one) is ndarray:
            result = as_result(choose(isnan(one), other, result))
        elif math.isnan(one):
            result = as_result(cast(other._copy(), result.dtype))
    return result


def _logarithm(a: Array, base: float) -> Array:
    """It is exact at the powers of the base."""
    near = log(a) / math.log(base)
    whole = rint(near)
    return as_result(choose(base**whole == a, whole, near))


@formula("positive")
def positive(a: Array) -> Array:
    require(a.dtype is not BOOL)
    return _same(a)


formula("conjugate")(positive)


@formula("square")
def square(a: Array) -> Array:
    require(a.dtype is not BOOL)
    return a * a


@formula("reciprocal")
def reciprocal(a: Array) -> Array:
    require(a.dtype.kind == "f")
    return 1 / a


@formula("bitwise_xor")
def bitwise_xor(a: Any, b: Any) -> Array:
    require(_is_bool(a) and _is_bool(b))
    return done(arrays.binary("NE", a, b))


@formula("power")
def power(a: Any, b: Any) -> Array:
    result = arrays.binary("POW", a, b)
    if result is not NotImplemented:
        return result
    require(getattr(a, "dtype", None) is INT and not getattr(b, "ndim", 0))
    b = int(b)
    require(b >= 0)
    result = a * 0 + 1 if b == 0 else _same(a)
    for bit in bin(b)[3:]:
        result = result * result * a if bit == "1" else result * result
    return result


@formula("logaddexp")
def logaddexp(a: Any, b: Any) -> Array:
    top = maximum(a, b)
    if top.dtype.kind != "f":
        require(top.dtype is INT)
        return logaddexp(a * 1.0, b * 1.0)
    return as_result(choose(a == b, top + math.log(2), top + log1p(exp(-abs(a - b)))))


def _divide_integers(a: Any, b: Any, rest: Array) -> Array:
    """A double holds only the first 53 bits of a quotient, and a second step finds the others."""
    exact = a - rest
    guess = cast(minimum(rint((a * 1.0 - rest) / b), _LAST_INT_AS_DOUBLE), INT)
    quotient = guess + cast(rint((exact - guess * b) / b), INT)
    return quotient * (b != 0)


def _divide_reals(a: Any, b: Any, rest: Array) -> Array:
    """The remainder is NaN beside a zero, and infinite if the quotient is just under 0."""
    quotient = choose(isfinite(rest), rint((a - rest) / b), choose(isnan(rest), rest, -1))
    return as_result(choose(isnan(rest) & (b == 0), a / b, quotient))


@formula("floor_divide")
def floor_divide(a: Any, b: Any) -> Array:
    rest = remainder(a, b)
    return (_divide_integers if rest.dtype is INT else _divide_reals)(a, b, rest)


formula("divmod")(lambda a, b: (floor_divide(a, b), remainder(a, b)))


@native("clip")
def clip(
    a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None
) -> Array:
    require((a_min is None and a_max is None) or (min is None and max is None))
    low, high = (min, max) if a_min is None and a_max is None else (a_min, a_max)
    a = operand(a)
    if low is None and high is None:
        return positive(a)
    dtype = numpy.result_type(
        *(getattr(v, "dtype", v) for v in values(a, *(v for v in (low, high) if v is not None)))
    )
    a = cast(a, dtype_of(dtype))
    if low is not None:
        a = maximum(*values(a, low))
    return a if high is None else minimum(*values(a, high))


@native("round", "around")
def round_(a: Any, decimals: int = 0) -> Array:
    a = operand(a)
    require(type(decimals) is int and abs(decimals) <= 22)
    if a.dtype.kind != "f":
        require(a.dtype is INT and decimals >= 0)
        return _same(a)
    if not decimals:
        return rint(a)
    scale = 10.0 ** abs(decimals)
    rounded = rint(a * scale) / scale if decimals > 0 else rint(a / scale) * scale
    return rounded if a._order == "C" or a.flags.f_contiguous else copied(rounded, "C")


@native("nan_to_num")
def nan_to_num(
    x: Any, copy: bool = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None
) -> Array:
    require(copy or (type(x) is ndarray and not x._is_scalar))
    a = x = operand(x)
    if a.dtype.kind != "f":
        return _same(a) if copy or not a.ndim else a
    largest = float(numpy.finfo(a.dtype).max)
    a = choose(isnan(x), float(nan), a)
    a = choose(x == math.inf, largest if posinf is None else float(posinf), a)
    a = choose(x == -math.inf, -largest if neginf is None else float(neginf), a)
    if not copy:
        x[...] = a
    return as_result(a) if copy or not x.ndim else x


@native("isclose")
def isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Array:
    require(type(rtol) in PYTHON_NUMBERS and type(atol) in PYTHON_NUMBERS)
    a, b = values(a, b)
    b = b if type(b) is not ndarray or b.dtype.kind == "f" else cast(b, DOUBLE)
    b = float(b) if type(b) is not ndarray else b
    is_close = (abs(subtract(a, b)) <= atol + rtol * abs(b)) & (abs(b) < math.inf) | (a == b)
    return is_close | (_is_nan(a) & _is_nan(b)) if equal_nan else is_close
