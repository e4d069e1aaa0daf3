"""Runs each statement of a program in berth.numpy and in NumPy, and compares all that follows."""

import ast
import copy
import math
import operator
import pickle
import re
from typing import NamedTuple

import numpy_data
from numpy_support import bnp, np

HELD = [np.dtype(name) for name in ("float64", "float32", "int64", "bool")]
NAME = re.compile(r"\bv\d+\b")
DATA = re.compile(r"data\(.*?(?:True|False)\)")


class Call(NamedTuple):
    text: str
    inputs: list
    results: list


def is_held(value):
    return isinstance(value, np.ndarray | np.generic) and value.ndim <= 2 and value.dtype in HELD


def leaves(value):
    return (
        [leaf for v in value for leaf in leaves(v)] if isinstance(value, list | tuple) else [value]
    )


def largest(arrays):
    magnitudes = [np.abs(np.asarray(a, "float64")) for a in arrays]
    return max((float(m[np.isfinite(m)].max(initial=1)) for m in magnitudes), default=1.0)


class Tolerance:
    """For one call on the same inputs, since each twin then takes the values of berth's array.

    exact     the same bits, apart from a NaN's
    equal     the sign of a zero is free, as it is between NumPy's own loops
    rounded   4 ulp for each library, twice over for a formula; a product of n has n roundings
    summed    each of n terms, or products of two, adds a rounding of the largest
    factored  the same, for matrices whose condition is 2 and whose values are 1/n apart
    """

    def __init__(self, agreement="exact", inputs=(), is_product=False, has_overflowed=False):
        self.agreement, self.inputs, self.is_product = agreement, inputs, is_product
        self.count = max((np.size(each) for each in inputs), default=1)
        # NumPy's partial results can overflow where berth's, which are wider, do not.
        accumulates = is_product or agreement in ("summed", "factored")
        self.is_moot = accumulates and (has_overflowed or largest(inputs) > 1e15)

    def allowed(self, expected):
        is_single = any(np.asarray(each).dtype == "float32" for each in [expected, *self.inputs])
        limits = np.finfo("float32" if is_single else "float64")
        epsilon, size = float(limits.eps), np.abs(expected.astype("float64"))
        if self.agreement == "rounded":
            return (16 + self.count * self.is_product) * epsilon * size + float(limits.tiny)
        if self.agreement == "summed":
            return (16 + self.count) * epsilon * (size + np.square(largest(self.inputs)))
        return 8 * (64 + self.count) * epsilon * largest([expected])

    def accepts(self, found, expected):
        if expected.dtype.kind != "f":
            return np.array_equal(found, expected)
        is_same = (found == expected) | (np.isnan(found) & np.isnan(expected))
        if self.agreement == "exact":
            is_same &= (np.signbit(found) == np.signbit(expected)) | np.isnan(expected)
        elif self.agreement != "equal":
            is_same |= np.isfinite(expected) & (abs(found - expected) <= self.allowed(expected))
        return self.is_moot or is_same.all()


class Disagreement(AssertionError):
    pass


def check(condition, what, found, expected):
    if not condition:
        raise Disagreement(f"{what}: berth has {found!r}, and NumPy {expected!r}")


def check_form(found, expected):
    """All that can be known without waiting."""
    if type(found) is not bnp.ndarray:
        check(type(found) is type(expected), "class", type(found), type(expected))
        return
    facts = {"shape": lambda a: a.shape, "dtype": lambda a: a.dtype, "scalar": bnp.isscalar}
    if not np.isscalar(expected):
        check(type(expected) is np.ndarray, "class", type(found), type(expected))
        facts["writeable"] = lambda a: a.flags.writeable
        facts["layout"] = lambda a: (a.flags.c_contiguous, a.flags.f_contiguous)
    elif not isinstance(expected, np.generic):
        expected = np.asarray(expected)[()]
    for what, fact in facts.items():
        check(fact(found) == fact(expected), what, fact(found), fact(expected))


def check_values(found, expected, tolerance):
    if isinstance(expected, np.ndarray | np.generic | float | complex):
        found, expected = np.asarray(found), np.asarray(expected)
        is_alike = found.shape == expected.shape and found.dtype == expected.dtype
        if expected.dtype.kind == "c":
            found, expected = found.real, expected.real
        check(is_alike and tolerance.accepts(found, expected), "values", found, expected)
    else:
        check(found == expected, "value", found, expected)


def attempt(code, names):
    try:
        return eval(code, names), None
    except Exception as error:  # noqa: BLE001 - it is compared
        return None, error.with_traceback(None)


class Twins:
    """Unless `is_eager`, exact results stay unread until the end, so that they can be fused."""

    def __init__(self, is_eager):
        shared = vars(numpy_data) | {"numpy": np, "nan": math.nan, "inf": math.inf}
        shared |= {"copy": copy, "operator": operator, "pickle": pickle}
        self.ours, self.theirs = shared | {"np": bnp}, shared | {"np": np}
        self.is_eager = is_eager
        self.names, self.lines = [], []

    def alive(self):
        return {name: self.theirs[name] for name in self.names}

    def shape_of(self, text):
        return np.shape(attempt(text, self.theirs)[0])

    def define(self, text):
        self.run(text, "exact")
        return self.names[-1]

    def forget(self, name):
        self.lines.append(f"del {name}")
        self.names.remove(name)
        del self.ours[name], self.theirs[name]

    def run(self, text, agreement, may_fall_back=lambda call: False):
        name = f"v{len(self.lines)}"
        self.lines.append(text)
        is_expression = isinstance(ast.parse(text).body[0], ast.Expr)
        code = compile(text, "<program>", "eval" if is_expression else "exec")
        self.lines[-1] = f"{name} = {text}" if is_expression else text
        before = {each: copy.copy(self.theirs[each]) for each in NAME.findall(text)}
        inputs = [*before.values(), *(eval(each, self.theirs) for each in DATA.findall(text))]

        is_write = not is_expression or re.search(
            "put|add.at|copyto|fill|out=|copy=False|sort", text
        )

        overflows = []
        with np.errstate(over="call", under="call", call=lambda *_: overflows.append(True)):
            expected, their_error = attempt(code, self.theirs)
        counts = bnp.fallbacks()
        found, our_error = attempt(code, self.ours)
        fallen = {key for key, count in bnp.fallbacks().items() if count != counts.get(key)}
        # Of a bad index and a bad value in one write, NumPy may tell of either.
        has_two_faults = (
            our_error and their_error and "of bounds for" in f"{our_error}{their_error}"
        )
        is_alike = type(our_error) is type(their_error) or (is_write and has_two_faults)
        check(is_alike, "exception", our_error, their_error)
        if their_error:
            self._restore(before)
        elif fallen and not may_fall_back(Call(text, inputs, leaves(expected))):
            raise Disagreement(f"it fell back: {fallen}")

        is_product = "prod" in text or "multiply.reduce" in text
        tolerance = Tolerance(agreement, inputs, is_product, bool(overflows))
        if (
            re.search(r"pow|\*\*", text) and agreement == "rounded"
        ):  # NumPy takes a root for only some exponents of 0.5
            tolerance.is_moot = np.isneginf(inputs[0]).any() and any(
                0.5 in np.ravel(v) for v in inputs
            )
        reads = self.is_eager or agreement != "exact"
        if reads and is_write:
            self.compare_all(tolerance)
        if fallen and any(0 in self.theirs[each].strides for each in before):
            return  # NumPy was lent a copy, from which its result may take another layout
        self._compare_results(found, expected, tolerance if reads else None)
        self._keep(name, found, expected, agreement)

    def _restore(self, before):
        """NumPy may fail halfway through a write. berth must leave the target as it was."""
        for name, values in before.items():
            if not np.isscalar(values) and self.theirs[name].flags.writeable:
                self.theirs[name][...] = values

    def _compare_results(self, found, expected, tolerance):
        if isinstance(expected, list | tuple):
            check(
                type(found) is type(expected) and len(found) == len(expected),
                "items",
                found,
                expected,
            )
            for pair in zip(found, expected, strict=True):
                self._compare_results(*pair, tolerance)
            return
        if not (isinstance(expected, np.generic) and type(found) is type(expected)):
            check_form(found, expected)
        if tolerance or type(found) is not bnp.ndarray or not is_held(expected):
            check_values(found, expected, tolerance or Tolerance())

    def _keep(self, name, found, expected, agreement):
        if isinstance(expected, list | tuple) and expected:
            self.lines[-1] += "[-1]"
            self._keep(name, found[-1], expected[-1], agreement)
        elif type(found) is bnp.ndarray and is_held(expected):
            self.ours[name], self.theirs[name] = found, expected
            self.names.append(name)
            if agreement != "exact":
                self._adopt(name)

    def _adopt(self, name):
        values = np.asarray(self.ours[name])
        if np.isscalar(self.theirs[name]):
            self.theirs[name] = values[()]
        elif self.theirs[name].flags.writeable:
            self.theirs[name][...] = values

    def compare_all(self, tolerance=None):
        for name in self.names:
            try:
                check_form(self.ours[name], self.theirs[name])
                check_values(self.ours[name], self.theirs[name], tolerance or Tolerance())
            except Disagreement as error:
                raise Disagreement(f"{name}'s {error}") from None
        for name in self.names if tolerance and tolerance.agreement != "exact" else ():
            self._adopt(name)
