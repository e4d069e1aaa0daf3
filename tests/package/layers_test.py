"""The shape of the library: the order of its folders, no circle of calls, and honest names.

The environment gives OBJECT_FILES, the library's object files, apart by colons.
"""

import graphlib
import os
import re
import subprocess
import unittest
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2] / "src"
LAYERS = [
    "common",
    "base",
    "backend",
    "pool",
    "storage",
    "plan",
    "data",
    "task",
    "place",
    "exec",
    "fuse",
    "sched",
    "matrix",
    "ops",
    "runtime",
]
ABOVE_THE_POOL = LAYERS[LAYERS.index("pool") + 1 :]
CLIENTS = {"io": set(), "cli": {"io"}, "blas": set(), "mpi": {"io", "cli"}}


def sources(folder):
    return sorted(
        path
        for path in (SOURCE / folder).rglob("*")
        if path.suffix in {".c", ".h", ".inc", ".cu", ".cuh"}
    )


def includes(path):
    return re.findall(r'(?m)^#include "(\w+/[^"]+)"', path.read_text())


def symbols(object_file, which):
    command = ["nm", "--extern-only", "--format=just-symbols", which, object_file]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.split()


def uses_between_files():
    """For each file of the library, the files whose functions or variables it refers to."""
    objects = {
        re.sub(r".*\.dir/(\./)?|\.o$", "", path): path
        for path in os.environ["OBJECT_FILES"].split(":")
    }
    homes = {
        name: file for file, path in objects.items() for name in symbols(path, "--defined-only")
    }
    return {
        file: {homes[name] for name in symbols(path, "--undefined-only") if name in homes}
        for file, path in objects.items()
        if folder_of(file) in ABOVE_THE_POOL
    }


def folder_of(name):
    return name.split("/")[0]


class Layers(unittest.TestCase):
    def test_every_folder_has_its_place(self):
        folders = {path.name for path in SOURCE.iterdir() if sources(path.name)}
        self.assertEqual(folders, {*LAYERS, *CLIENTS})

    def test_a_folder_includes_only_those_below_it(self):
        allowed = {name: set(LAYERS[: index + 1]) for index, name in enumerate(LAYERS)}
        allowed |= {name: {name, "common", *others} for name, others in CLIENTS.items()}
        for folder, below in allowed.items():
            for path in sources(folder):
                with self.subTest(str(path)):
                    self.assertLessEqual(set(map(folder_of, includes(path))), below)

    def test_operations_see_only_the_submit_call(self):
        seen = {name for path in sources("ops") for name in includes(path)}
        hidden = {name for name in seen if folder_of(name) in {"sched", "exec", "place"}}
        self.assertEqual(hidden, {"sched/submit.h"})

    def test_calls_go_down_and_form_no_circle(self):
        uses = uses_between_files()
        self.assertIn("data/claim.c", uses["sched/hold.c"])
        graphlib.TopologicalSorter(uses).prepare()  # a CycleError names the circle
        for file, used in uses.items():
            above = LAYERS[LAYERS.index(folder_of(file)) + 1 :]
            self.assertFalse([other for other in used if folder_of(other) in above], file)

    def test_a_function_that_lets_go_of_its_callers_lock_says_so(self):
        definition = re.compile(
            r"(?ms)^(?!static inline berth_status store_)(?:\w+[ *]+)+(\w+)\([^;{]*\{\n(.*?)^}"
        )
        checked = set()
        for path in (path for folder in ABOVE_THE_POOL for path in sources(folder)):
            for name, body in definition.findall(path.read_text()):
                first = re.search(
                    r"\b(store_lock|WITH_LOCK|store_unlock|WITHOUT_LOCK|\w+_unlocks)\(", body
                )
                if first and first[1] not in {"store_lock", "WITH_LOCK"}:
                    checked.add(name)
        self.assertIn("execute_unlocks", checked)
        unmarked = {name for name in checked if not name.endswith("_unlocks")}
        self.assertEqual(unmarked, {"unlock_everything"})  # which ends what a fork began


if __name__ == "__main__":
    unittest.main()
