"""Starts programs under `berth run`, whose path is in PROGRAM, and reads the shim's counts."""

import json
import os
import subprocess
import sys
import sysconfig
import tempfile
import unittest
from collections import Counter
from pathlib import Path

BACKEND = os.environ.get("BERTH_BACKEND", "sim")
BERTH = str(Path(os.environ["PROGRAM"]).resolve())
LIBRARIES = Path("/usr/lib") / sysconfig.get_config_var("MULTIARCH")
EXIT_SKIPPED = 77


class Run:
    """A finished program: its output, the shim's table and the runtime's counters."""

    def __init__(self, result):
        self.stdout, self.stderr = result.stdout, result.stderr
        lines = [line.split() for line in result.stderr.splitlines()]
        table = [words[1:] for words in lines if words[:1] == ["berth-blas:"]][-5:]
        self.routes = {
            name: +Counter(dict(zip(table[0][1:], map(int, counts)))) for name, *counts in table[1:]
        }
        self.total = sum(self.routes.values(), Counter())
        self.counters = {
            words[-2]: int(words[-1]) for words in lines if len(words) == 3 and words[2].isdigit()
        }


class ShimTest(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)

    def start(self, *command, stdin="", variables=None, **options):
        """Each keyword sets a BERTH_* option."""
        environment = {**os.environ, **(variables or {})}
        for name, value in {"backend": BACKEND, "stats": 1, **options}.items():
            environment[f"BERTH_{name.upper()}"] = str(value)
        result = subprocess.run(
            list(map(str, command)),
            input=stdin,
            capture_output=True,
            text=True,
            env=environment,
            cwd=self.folder,
            timeout=240,
            check=False,
        )
        self.assertEqual(result.returncode, 0, f"{result.stdout}{result.stderr}")
        return Run(result)

    def shimmed(self, *command, **options):
        return self.start(BERTH, "run", "--", *command, **options)

    def assert_moved(self, run, *routines):
        """Every call that could move did, and berth ran just as many operations on a GPU."""
        for routine in routines:
            self.assertGreater(run.routes[routine]["moved"], 0, run.stderr)
        self.assertLessEqual(set(run.total), {"moved", "empty", "invalid", "extreme"})
        self.assertEqual(run.counters["ops_gpu"], run.total["moved"])
        self.assertEqual(run.counters["ops_cpu"], 0)

    def needs(self, path):
        if not path or not Path(path).exists():
            self.skipTest(f"{path or 'the program'} is not installed")
        return path


def main():
    """Exits as skipped if there is no GPU, or nothing ran."""
    if BACKEND == "cuda":
        info = json.loads(subprocess.check_output([BERTH, "info", "--json"]))
        if not info["devices"]:
            sys.exit(EXIT_SKIPPED)
    result = unittest.main(exit=False).result
    if not result.wasSuccessful():
        sys.exit(1)
    sys.exit(EXIT_SKIPPED if len(result.skipped) >= result.testsRun else 0)
