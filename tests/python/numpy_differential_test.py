"""Random programs do the same in berth.numpy as in NumPy, and run in berth.

For a longer hunt, set NUMPY_TEST_SEEDS to a range such as 1000:50000.
"""

import functools
import os
import re
import unittest
import warnings

import berth
import numpy_calls
from berth.numpy._dispatch import NATIVE
from berth.numpy._methods import _NATIVE as METHODS
from numpy_programs import Author
from numpy_support import main, np
from numpy_twins import Twins, is_held

FORMS = [(form, how) for how, forms in numpy_calls.BY_AGREEMENT.items() for form in forms]
VIEWS = [(form, "exact") for form in numpy_calls.VIEWS]
WRITES = [(form, "exact") for form in numpy_calls.WRITES]
SMALL_SIDES, LARGE_SIDES = [0, 1, 1, 2, 2, 3, 3, 3, 4, 4, 4, 5, 6, 6], [1, 3, 24, 60, 60, 90]
STATEMENTS, MOST_ALIVE = 12, 10


def is_numpys_to_do(call, axes):
    """Whether a valid call is one that the C API cannot express, or too odd to be worth it."""
    operands = call.inputs[: -1 - ("where=" in call.text) if "out=" in call.text else None]
    first = call.inputs[0] if call.inputs else np.zeros(1)
    dtypes = {each.dtype.name for each in call.inputs}
    has_reals = any(each.dtype.kind == "f" for each in operands)
    arrays = [each for each in call.results if isinstance(each, np.ndarray | np.generic)]
    conditions = {
        "": axes > 2 or not all(map(is_held, arrays)),
        r"[&|^]|bitwise": dtypes != {"bool"} or re.search(r"(^|[ (])\(-?[\d(]|int", call.text),
        r"@|matmul|dot|inner|pow|\*\*|prod|multiply.reduce|reciprocal|round": not has_reals,
        r"(sum|prod|mean|arange|linspace|reciprocal|pow\w*)\(.*dtype=(int|np.dtype)": True,
        r"(sum|mean|max)\(.*out=": len(dtypes) > 1 or not has_reals,
        r"out=|add.at|quantile|percentile": first.dtype == bool,
        r"add.at": len(dtypes) > 1 or (not has_reals and re.search(r"\d[.e]|nan|inf", call.text)),
        r"putmask.*numpy\.|divmod.*dtype|flat.* = |\[None, .*\.\.\., |full\(\(\)": True,
        r"axis|\[|argsort|argwhere|cov|add.at|copyto|diff|median|ile|\.reduce": not first.ndim,
        r"partition|linalg|unique|take|bincount|cov|corrcoef|median|ile|average|\] = ": not first.size,
        r"\] = ": len(call.inputs) > 1
        and call.inputs[-1].ndim > axes
        and not re.search(r"= \(", call.text),
        r"rowvar=False": first.shape[:1] == (1,),
        r"linalg": not all(np.isfinite(each).all() for each in call.inputs),
    }
    return any(holds and re.search(calls, call.text) for calls, holds in conditions.items())


class Program:
    def __init__(self, seed):
        self.seed, self.twins = seed, Twins(is_eager=seed % 2)
        self.author = Author(seed, self.twins, LARGE_SIDES if seed % 7 == 0 else SMALL_SIDES)

    def run(self):
        """The seeds take the forms in turn, among others at random and views and writes."""
        random, twins = self.author.random, self.twins
        for step in range(STATEMENTS):
            form, agreement = random.choice(random.choice([FORMS, FORMS, VIEWS, WRITES]))
            if step == 2:
                form, agreement = FORMS[self.seed % len(FORMS)]
            text, axes = self.author.statement(form)
            if axes > 2 and re.search(r"\] \S= ", text):  # the view is NumPy's, and read-only
                continue
            may_fall_back = functools.partial(is_numpys_to_do, axes=axes)
            if random.random() < 0.1:  # the first argument is not berth's
                other = random.choice([r"numpy.array(\2)", r"\2.tolist()", r"numpy.array(\2)[()]"])
                text, may_fall_back = re.sub(r"^(np\.[\w.]+\()(v\d+)", rf"\1{other}", text), bool
            twins.run(text, agreement, may_fall_back)
            while len(twins.names) > MOST_ALIVE or (twins.names and random.random() < 0.2):
                twins.forget(random.choice(twins.names))
        twins.compare_all()


class RandomPrograms(unittest.TestCase):
    def test_they_agree_with_numpy(self):
        self.enterContext(np.errstate(all="ignore"))
        self.enterContext(warnings.catch_warnings(action="ignore"))
        first, last = os.environ.get("NUMPY_TEST_SEEDS", f"0:{2 * len(FORMS)}").split(":")
        for seed in range(int(first), int(last)):
            program = Program(seed)
            try:
                program.run()
            except Exception as error:
                error.add_note("\n".join([f"in the program of seed {seed}:", *program.twins.lines]))
                raise
        counters = berth.counters()
        if os.environ.get("BERTH_BACKEND") == "sim":
            self.assertGreater(min(counters["ops_split"], counters["evictions"]), 0)

    def test_every_function_and_method_that_berth_runs_is_called(self):
        text = " ".join(form for form, _ in FORMS)
        missing = [name for name in NATIVE if not re.search(rf"np\.{name}\b", text)]
        missing += [name for name in METHODS if not re.search(rf"\}}\.{name}\(", text)]
        self.assertEqual(missing, [])


if __name__ == "__main__":
    main()
