"""Runs each statement of a program in berth.numpy and in NumPy, and compares all that follows."""

import ast
import copy
import math
import operator
import pickle
import re

import berth
import numpy_data
from numpy_agreement import Disagreement, Tolerance, check, check_errors, check_form, check_values
from numpy_support import bnp, np

HELD = [np.dtype(name) for name in ("float64", "float32", "int64", "bool")]
NAME = re.compile(r"\bv\d+\b")
DATA = re.compile(r"data\(.*?(?:True|False)\)")
WRITING_CALL = re.compile("put|add.at|copyto|fill|out=|copy=False|sort")


def is_held(value):
    return isinstance(value, np.ndarray | np.generic) and value.ndim <= 2 and value.dtype in HELD


def leaves(value):
    return (
        [leaf for v in value for leaf in leaves(v)] if isinstance(value, list | tuple) else [value]
    )


def attempt(code, names):
    try:
        return eval(code, names), None
    except berth.Error:
        raise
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
        return {name: self.theirs[name] for name in self.names if is_held(self.theirs[name])}

    def shape_of(self, text):
        return np.shape(attempt(text, self.theirs)[0])

    def define(self, text):
        self.run(text, "exact")
        return self.names[-1]

    def forget(self, name):
        self.lines.append(f"del {name}")
        self.names.remove(name)
        del self.ours[name], self.theirs[name]

    def run(self, text, agreement, may_fall_back=lambda inputs, results: False):
        name, is_expression = f"v{len(self.lines)}", isinstance(ast.parse(text).body[0], ast.Expr)
        self.lines.append(f"{name} = {text}" if is_expression else text)
        code = compile(text, "<program>", "eval" if is_expression else "exec")
        is_write = not is_expression or WRITING_CALL.search(text)
        is_broadcast = any(0 in self.theirs[each].strides for each in NAME.findall(text))
        before = {each: copy.copy(self.theirs[each]) for each in NAME.findall(text)}
        inputs = [*before.values(), *(eval(each, self.theirs) for each in DATA.findall(text))]

        overflows, fallbacks = [], bnp.fallbacks()
        with np.errstate(over="call", under="call", call=lambda *_: overflows.append(True)):
            expected, their_error = attempt(code, self.theirs)
        found, our_error = attempt(code, self.ours)
        check_errors(our_error, their_error, is_write)
        if their_error:
            self._restore(before)
        elif bnp.fallbacks() != fallbacks and not may_fall_back(inputs, leaves(expected)):
            raise Disagreement("it fell back to NumPy")

        tolerance = Tolerance(agreement, inputs, text, bool(overflows))
        reads = self.is_eager or agreement != "exact"
        if reads and is_write:
            self.compare_all(tolerance)
        if is_broadcast and type(found) is bnp.ndarray and found.ndim and found.flags.writeable:
            found, expected = found.copy(), expected.copy()  # their layouts may differ
        self._compare_results(found, expected, tolerance if reads else None)
        self._keep(name, found, expected, agreement)

    def _restore(self, before):
        """NumPy may fail halfway through a write. berth must leave the target as it was."""
        for name, values in before.items():
            if not np.isscalar(values) and self.theirs[name].flags.writeable:
                self.theirs[name][...] = values

    def _compare_results(self, found, expected, tolerance):
        if isinstance(expected, list | tuple):
            check(type(found) is type(expected), "class", type(found), type(expected))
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
