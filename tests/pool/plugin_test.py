"""Loading the CUDA plugin. PROGRAM uses LIBRARY and asks for a GPU; PLUGIN is set if it is built."""

import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

IMPORTS = Path(__file__).with_name("plugin-imports.txt")


def log_beside(plugin_bytes):
    """What is logged when the library lies beside a plugin with these contents, or none."""
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(os.environ["LIBRARY"], folder)
        if plugin_bytes is not None:
            Path(folder, "libberth-cuda.so").write_bytes(plugin_bytes)
        settings = {"LD_LIBRARY_PATH": folder, "BERTH_BACKEND": "auto", "BERTH_LOG": "warn"}
        command = [os.environ["PROGRAM"], "info"]
        environment = {**os.environ, **settings}
        return subprocess.run(
            command, env=environment, capture_output=True, text=True, check=True
        ).stderr


class Plugin(unittest.TestCase):
    def test_a_build_without_one_says_nothing(self):
        self.assertEqual(log_beside(None), "")

    def test_one_that_does_not_load_draws_a_warning(self):
        lacks_the_entry = Path(os.environ["LIBRARY"]).read_bytes()
        for contents in (b"cut short", lacks_the_entry):
            self.assertRegex(log_beside(contents), "warning: .*did not load: .*libberth-cuda.so")

    @unittest.skipUnless(os.environ.get("PLUGIN"), "the CUDA back end is not built")
    def test_it_needs_only_what_the_first_release_of_its_cuda_has(self):
        command = ["nm", "--dynamic", "--undefined-only", os.environ["PLUGIN"]]
        rows = [line.split() for line in subprocess.check_output(command, text=True).splitlines()]
        needed = {name.split("@")[0] for kind, name in rows if kind == "U" and "@libcu" in name}
        lines = IMPORTS.read_text(encoding="utf-8").splitlines()
        listed = {name for line in lines if not line.startswith("#") for name in line.split()}
        self.assertIn("cudaLaunchKernel", needed)
        self.assertEqual(needed - listed, set(), f"see {IMPORTS}")


if __name__ == "__main__":
    unittest.main()
