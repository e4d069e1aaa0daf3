"""Netlib's own test programs, with every call forced to a GPU. They exit with 0 even when they
fail, so their reports are read. NETLIB names their folder, if it is not where Debian puts it."""

import os
import re
from pathlib import Path

from shimmed import LIBRARIES, ShimTest, main

NETLIB = Path(os.environ.get("NETLIB", LIBRARIES)).resolve()

# LAPACK's own input with fewer sizes, and only the paths that reach geqrf and gels.
LAPACK_INPUT = """QR and least squares
5
0 1 2 5 20
5
0 1 2 5 20
2
1 3
2
1 3
1 0
1
50
30.0
T
T
T
{0}QR    8
{0}LS    6
"""


class Blas(ShimTest):
    def check(self, program, settings, passes, variables=None):
        stdin = self.needs(NETLIB / "blas" / settings).read_text()
        run = self.shimmed(NETLIB / "blas" / program, stdin=stdin, variables=variables, force="gpu")
        report = run.stdout + "".join(f.read_text() for f in self.folder.glob("*.out"))
        self.assertNotRegex(report, r"FAIL|FATAL|SUSPECT|\*\*\*")
        self.assertIn("END OF TESTS", report)
        passed = re.findall(r"(?i)(?:gemm|syrk) +PASSED", report)
        self.assertEqual(len(passed), passes, report)
        self.assert_moved(run, "gemm", "syrk")
        print(program, dict(run.total))
        for summary in self.folder.glob("*.out"):
            summary.unlink()

    def test_the_fortran_level_3_programs_pass(self):
        for letter in "sd":
            self.check(f"xblat3{letter}", f"{letter}blat3.in", passes=4)

    def test_the_cblas_level_3_programs_pass(self):
        """They use a variable that only the reference BLAS has."""
        reference = self.needs(LIBRARIES / "blas" / "libblas.so.3")
        variables = {"LD_LIBRARY_PATH": str(reference.parent)}
        for letter in "sd":
            self.check(f"x{letter}cblat3", f"{letter}in3", 6, variables)


class Lapack(ShimTest):
    def test_the_qr_and_least_squares_programs_pass(self):
        """On the reference LAPACK, whose block sizes and error handler they replace."""
        for letter in "sd":
            program = self.needs(NETLIB / "lapack" / f"xlintst{letter}")
            run = self.shimmed(
                program,
                stdin=LAPACK_INPUT.format(letter.upper()),
                variables={"LD_LIBRARY_PATH": str(program.parent)},
                force="gpu",
            )
            self.assertNotRegex(run.stdout, r"(?i)fail|\*\*\*")
            self.assertEqual(run.stdout.count("passed the threshold"), 2, run.stdout)
            self.assertEqual(run.stdout.count("passed the tests of the error exits"), 2)
            self.assert_moved(run, "geqrf", "gels")
            print(program.name, dict(run.total))


if __name__ == "__main__":
    main()
