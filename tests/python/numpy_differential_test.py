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
from numpy_exemptions import may_fall_back
from numpy_programs import Author
from numpy_support import bnp, main, np
from numpy_twins import Twins

FORMS = [(form, how) for how, forms in numpy_calls.BY_AGREEMENT.items() for form in forms]
VIEWS = [(form, "exact") for form in numpy_calls.VIEWS]
WRITES = [(form, "exact") for form in numpy_calls.WRITES]
SMALL_SIDES, LARGE_SIDES = [0, 1, 1, 2, 2, 3, 3, 3, 4, 4, 4, 5, 6, 6], [1, 3, 24, 60, 60, 90]
STATEMENTS, MOST_ALIVE = 12, 10
FIRST_ARGUMENT = re.compile(r"^(np\.[\w.]+\()(v\d+)")
IS_SIMULATED = os.environ.get("BERTH_BACKEND") == "sim"


class Program:
    def __init__(self, seed):
        self.seed, self.twins = seed, Twins(is_eager=seed % 2)
        self.author = Author(seed, self.twins, LARGE_SIDES if seed % 7 == 0 else SMALL_SIDES)

    def run_one(self, form, agreement):
        text, axes = self.author.statement(form)
        random = self.author.random
        if axes > 2 and re.search(r"\] \S= ", text):  # the view is NumPy's, and read-only
            return
        if random.random() < 0.1 and not re.search("copy=False|out=|split|along", text):
            foreign = random.choice(
                [r"\1numpy.array(\2)", r"\1numpy.array(\2)[()]", r"\1\2.tolist()"]
            )
            self.twins.run(FIRST_ARGUMENT.sub(foreign, text), agreement, lambda *_: True)
        else:
            self.twins.run(text, agreement, functools.partial(may_fall_back, text, axes))

    def run(self):
        """The seeds take the forms in turn, among others at random, views and writes."""
        random, twins = self.author.random, self.twins
        for step in range(STATEMENTS):
            choice = random.choice(random.choice([FORMS, FORMS, VIEWS, WRITES]))
            self.run_one(*(FORMS[self.seed % len(FORMS)] if step == 2 else choice))
            while len(twins.names) > MOST_ALIVE or (twins.names and random.random() < 0.2):
                twins.forget(random.choice(twins.names))
        twins.compare_all()


class RandomPrograms(unittest.TestCase):
    def test_they_agree_with_numpy(self):
        self.enterContext(np.errstate(all="ignore"))
        self.enterContext(warnings.catch_warnings(action="ignore"))
        first, last = os.environ.get("NUMPY_TEST_SEEDS", f"0:{len(FORMS)}").split(":")
        for seed in range(int(first), int(last)):
            program = Program(seed)
            try:
                program.run()
            except Exception as error:
                if IS_SIMULATED and "cannot be split any further" in str(error):
                    continue  # it was forced to a GPU that is too small
                error.add_note("\n".join([f"in the program of seed {seed}:", *program.twins.lines]))
                raise
        counters = berth.counters()
        if IS_SIMULATED:
            self.assertGreater(min(counters["ops_split"], counters["evictions"]), 0)

    def test_every_function_and_method_that_berth_runs_is_called(self):
        text = " ".join(form for form, _ in FORMS)
        missing = [name for name in bnp._dispatch.NATIVE if not re.search(rf"np\.{name}\b", text)]
        missing += [name for name in bnp._methods._NATIVE if not re.search(rf"\}}\.{name}\(", text)]
        self.assertEqual(missing, [])


if __name__ == "__main__":
    main()
