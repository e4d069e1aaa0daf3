"""Octave, R and NumPy give the same answers with the shim as without. Each prints a product, a
Gram matrix, the R of a QR, and a least-squares solution."""

from shutil import which

from shimmed import ShimTest, main

OCTAVE = """
a = reshape(sin((1:2400) .^ 2), 80, 30); b = reshape(cos((1:600) .^ 2), 30, 20);
[q, r] = qr(a, 0);
printf("%.17g\\n", a * b, a' * a, r, a \\ cos((1:80)'));
"""

R = """
a <- matrix(sin((1:2400)^2), 80); b <- matrix(cos((1:600)^2), 30)
try(solve(matrix(0, 2, 2)), silent = TRUE)
cat(sprintf("%.17g", c(a %*% b, crossprod(a), qr.R(qr(a, LAPACK = TRUE)),
                       coef(lm(cos(1:80) ~ a)))), sep = "\\n")
"""

NUMPY = """
import numpy as np
np.seterr(all="raise")
a = np.sin(np.arange(2400.0) ** 2).reshape(80, 30)
b = np.cos(np.arange(600.0) ** 2).reshape(30, 20)
x = np.linalg.lstsq(a, np.cos(np.arange(80.0)), rcond=None)[0]
for result in a @ b, a.T @ a, np.linalg.qr(a)[1], x:
    print(*result.ravel())
"""


class Engines(ShimTest):
    def check(self, command, script, *routines):
        alone = self.start(*command, stdin=script).stdout.split()
        run = self.shimmed(*command, stdin=script, force="gpu")
        self.assertGreater(len(alone), 3000)
        for expected, actual in zip(alone, run.stdout.split(), strict=True):
            self.assertAlmostEqual(float(actual), float(expected), delta=1e-11)
        self.assert_moved(run, *routines)

    def test_octave(self):
        command = [self.needs(which("octave-cli")), "--norc", "--quiet", "--no-history"]
        self.check(command, OCTAVE, "gemm", "syrk", "geqrf")

    def test_r(self):
        self.check([self.needs(which("Rscript")), "-"], R, "gemm", "syrk")

    def test_numpy(self):
        """Debian's, since a wheel carries a BLAS with names of its own."""
        self.needs("/usr/lib/python3/dist-packages/numpy")
        command = ["/usr/bin/python3", "-I", "-S", "-"]
        path = "import sys; sys.path.append('/usr/lib/python3/dist-packages')"
        self.check(command, path + NUMPY, "gemm", "syrk", "geqrf")


if __name__ == "__main__":
    main()
