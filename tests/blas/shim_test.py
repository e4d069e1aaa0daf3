"""Which way calls go, and that each way ends in the right answer. CALLS is calls.c, built."""

import os
import subprocess
import sys
import unittest
from pathlib import Path

from shimmed import BACKEND, BERTH, LIBRARIES, ShimTest, main

CALLS = Path(os.environ["CALLS"]).resolve()
SHIM = Path(BERTH).parents[1] / "lib" / "libberth-blas.so"
on_sim = unittest.skipUnless(BACKEND == "sim", "it needs simulated GPUs")

# Opens a BLAS with RTLD_LOCAL, and multiplies square matrices of ones by the global cblas_dgemm.
LOCAL_CALLER = """
import ctypes as c, sys
library, n, calls = c.CDLL(sys.argv[1], c.RTLD_LOCAL), int(sys.argv[2]), int(sys.argv[3])
a, out = (c.c_double * (n * n))(*[1] * (n * n)), (c.c_double * (n * n))()
for _ in range(calls):
    c.CDLL(None).cblas_dgemm(
        101, 111, 111, n, n, n, c.c_double(1), a, n, a, n, c.c_double(0), out, n)
assert set(out) == {n}
print(open("/proc/self/maps").read())
"""


class Routes(ShimTest):
    def multiply(self, side, calls=1, library="libopenblas.so.0", **options):
        caller = [sys.executable, "-c", LOCAL_CALLER, library, side, calls]
        return self.shimmed(*caller, **options)

    def test_forced_calls_keep_their_contracts(self):
        run = self.shimmed(CALLS, force="gpu")
        self.assert_moved(run, "gemm", "syrk", "geqrf", "gels")
        self.assertEqual(run.total, {"moved": 10, "empty": 1, "invalid": 1})

    def test_products_too_large_for_the_gpu_are_split(self):
        run = self.shimmed(CALLS, "*_beta_*", force="gpu", memory_limit="160K")
        self.assert_moved(run, "gemm")
        self.assertGreater(run.counters["ops_split"], 0)

    def test_small_calls_make_no_runtime_and_are_counted_once(self):
        run = self.shimmed(CALLS)
        self.assertEqual(run.total, {"small": 10, "empty": 1, "invalid": 1})
        self.assertFalse(run.counters)

    def test_a_short_program_loads_no_driver(self):
        run = self.multiply(700)
        self.assertEqual(run.total, {"early": 1})
        self.assertFalse(run.counters)
        self.assertNotRegex(run.stdout, "libcuda|berth-cuda")

    def test_the_budget_policy_moves_what_is_below_the_budget(self):
        self.assertEqual(self.multiply(40, policy="budget").total, {"moved": 1})
        run = self.multiply(400, policy="budget", memory_limit="1M")
        self.assertEqual(run.total, {"cpu": 1})

    def test_forcing_a_gpu_that_is_not_there_still_gives_answers(self):
        run = self.shimmed(CALLS, force="gpu", backend="none")
        self.assertEqual(run.total["no_gpu"], 10)

    def test_a_bad_option_is_named_and_the_answers_are_right(self):
        run = self.start("env", f"LD_PRELOAD={SHIM}", "BERTH_FORCE=maybe", CALLS, "*_beta_*")
        self.assertEqual(run.stderr.count("BERTH_FORCE is 'maybe'"), 1)

    def test_a_local_blas_is_found_and_its_inner_call_is_not_counted(self):
        reference = self.needs(LIBRARIES / "blas" / "libblas.so.3")
        run = self.multiply(8, calls=5, library=reference)
        self.assertEqual(run.total, {"small": 5})
        self.assertNotIn("openblas", run.stdout)

    @on_sim
    def test_whatever_fails_the_answers_are_right(self):
        for kind in ("alloc", "pin", "copy", "kernel", "lost"):
            failed = 0
            for nth in ("1", "3", "1+", "2+", "3+", "4+", "5+", "7+", "12+", "25+"):
                for limit in ("none", "160K"):
                    with self.subTest(kind=kind, nth=nth, limit=limit):
                        options = {"sim_faults": f"{kind}:{nth}", "memory_limit": limit}
                        run = self.shimmed(CALLS, force="gpu", **options)
                        self.assertEqual(sum(run.total.values()), 12)
                        failed += run.total["failed"] if limit == "none" else 0
            # Without pinned memory a copy is only slower.
            self.assertTrue(failed or kind == "pin", kind)


class Package(ShimTest):
    def test_only_the_routines_are_exported(self):
        """So a BLAS with 64-bit integers keeps its names, such as dgemm_64_."""
        listing = self.start("nm", "--dynamic", "--defined-only", SHIM).stdout
        forms = [
            "{}gemm_",
            "{}syrk_",
            "{}geqrf_",
            "{}gels_",
            "cblas_{}gemm",
            "cblas_{}syrk",
        ]
        self.assertEqual(
            {line.split()[-1] for line in listing.splitlines()},
            {form.format(letter) for form in forms for letter in "sd"},
        )

    def test_run_passes_on_arguments_and_earlier_preloads_and_says_nothing(self):
        script = 'echo "$LD_PRELOAD" "$@"'
        earlier = {"LD_PRELOAD": "libm.so.6"}
        run = self.shimmed("sh", "-c", script, "sh", "--help", variables=earlier)
        self.assertEqual((run.stdout, run.stderr), (f"{SHIM}:libm.so.6 --help\n", ""))

    def test_run_exits_as_the_program_does_or_names_one_that_is_missing(self):
        self.assertEqual(subprocess.call([BERTH, "run", "--", "sh", "-c", "exit 9"]), 9)
        missing = [BERTH, "run", "--", self.folder / "absent"]
        result = subprocess.run(missing, capture_output=True, text=True, check=False)
        self.assertEqual(result.returncode, 2)
        self.assertIn("absent': No such file", result.stderr)


if __name__ == "__main__":
    main()
