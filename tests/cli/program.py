"""Runs the berth program, whose path is in PROGRAM, on the back end in BERTH_BACKEND."""

import json
import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

BACKEND = os.environ.get("BERTH_BACKEND", "sim")
PLACES = ["cpu"] if BACKEND == "none" else ["cpu", "gpu"]
ROOT = Path(__file__).resolve().parents[2]
NIST = ROOT / "data" / "nist"
CALLS = re.findall(
    r"BERTH_API berth_status berth_(\w+)", (ROOT / "include/berth/ops.h").read_text()
)
OPERATIONS = set(CALLS) - {"solve_reduced"}  # which is planned and run as solve is
EXIT_SKIPPED = 77


def run(*arguments, stdin="", stdout=subprocess.PIPE, **options):
    """Each keyword sets a BERTH_* option. Of the caller's own, only these few apply."""
    kept = ("BERTH_CACHE_DIR", "BERTH_BLAS_LIBRARY")
    environment = {
        name: value
        for name, value in os.environ.items()
        if name in kept or not name.startswith("BERTH_")
    }
    for name, value in {"backend": BACKEND, **options}.items():
        environment[f"BERTH_{name.upper()}"] = str(value)
    return subprocess.run(
        [os.environ["PROGRAM"], *map(str, arguments)],
        input=stdin,
        stdout=stdout,
        stderr=subprocess.PIPE,
        env=environment,
        encoding="utf-8",
        timeout=120,
        check=False,
    )


def rows_of(text):
    return [[float(word) for word in line.split(" ")] for line in text.splitlines()]


def column_of(text):
    return [value for (value,) in rows_of(text)]


def read_column(path):
    """The values of a Matrix Market array of one column."""
    lines = [line for line in path.read_text().splitlines() if not line.startswith("%")]
    return [float(line) for line in lines[1:]]


def fields_of(text):
    """The "name: value" lines of a report."""
    pairs = (line.split(":", 1) for line in text.splitlines() if ":" in line)
    return {name: value.strip() for name, value in pairs}


class ProgramTest(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)

    def write(self, name, text):
        path = self.folder / name
        path.write_text(text)
        return path

    def write_matrix(self, name, rows):
        values = "".join(f"{value!r}\n" for col in zip(*rows) for value in col)
        banner = "%%MatrixMarket matrix array real general"
        return self.write(name, f"{banner}\n{len(rows)} {len(rows[0])}\n{values}")

    def exits(self, status, *arguments, **options):
        result = run(*arguments, **options)
        self.assertEqual(result.returncode, status, f"{result.stdout}{result.stderr}")
        # A sanitizer also exits with 1, so the status alone would not show its report.
        self.assertNotRegex(result.stderr, "Sanitizer|runtime error")
        return result

    def succeeds(self, *arguments, **options):
        return self.exits(0, *arguments, **options)

    def fails(self, status, cause, *arguments, **options):
        result = self.exits(status, *arguments, **options)
        self.assertIn(cause, result.stderr)
        self.assertFalse(result.stdout)

    def json_of(self, *arguments, **options):
        return json.loads(self.succeeds(*arguments, "--json", **options).stdout)

    def computes(self, place, *arguments, **options):
        """Runs a command forced to `place`, and checks that it says it ran there."""
        result = self.succeeds(*arguments, force=place, **options)
        report = fields_of(result.stderr)
        gpu = "simulated GPU" if BACKEND == "sim" else "GPU"
        self.assertRegex(report["place"], f"^{gpu}" if place == "gpu" else "^CPU")
        self.assertTrue(report["reason"])
        self.assertEqual("time" in report, "simulated" not in report["place"])
        return result


def skip(reason):
    print(f"skipped: {reason}")
    sys.exit(EXIT_SKIPPED)


def main():
    if BACKEND == "cuda":
        info = json.loads(run("info", "--json").stdout)
        if not info["devices"]:
            skip(info["problem"])
    unittest.main()
