"""What programs are compiled and linked against: the headers and the exported names.

The environment gives LIBRARY, CC and VERSION; with a CUDA build, also PLUGIN and CUDA_INCLUDE;
with MPI, also MPI_LIBRARY and MPI_INCLUDE.
"""

import os
import re
import shutil
import subprocess
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
INCLUDE = HERE.parents[1] / "include"
MPI_HEADER = INCLUDE / "berth/mpi.h"
HEADERS = sorted(set(INCLUDE.glob("berth/*.h")) - {MPI_HEADER})
HAS_MPI = "MPI_LIBRARY" in os.environ


def output_of(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def exports_of(library):
    lines = output_of("nm", "--dynamic", "--defined-only", library).splitlines()
    return {line.split()[-1] for line in lines}


def system_includes(variable):
    return [f"-isystem{folder}" for folder in os.environ.get(variable, "").split(":") if folder]


class Library(unittest.TestCase):
    def assert_exports(self, library, list_name, headers):
        """Taking a name off a list breaks programs, and needs a new major version."""
        text = "".join(header.read_text() for header in headers)
        declared = set(re.findall(r"(?m)^BERTH_API [^(]*\b(berth_\w+)\(", text))
        self.assertEqual(exports_of(library), set((HERE / list_name).read_text().split()))
        self.assertEqual(exports_of(library), declared)

    def test_exports_are_those_listed_and_declared(self):
        self.assert_exports(os.environ["LIBRARY"], "exports.txt", HEADERS)

    @unittest.skipUnless(HAS_MPI, "built without MPI")
    def test_mpi_exports_are_those_listed_and_declared(self):
        self.assert_exports(os.environ["MPI_LIBRARY"], "exports-mpi.txt", [MPI_HEADER])
        dynamic = output_of("readelf", "--dynamic", os.environ["MPI_LIBRARY"])
        self.assertRegex(dynamic, r"SONAME.*\[libberth-mpi\.so\.0\]")

    def test_it_is_versioned_and_links_neither_cuda_nor_blas(self):
        dynamic = output_of("readelf", "--dynamic", os.environ["LIBRARY"])
        self.assertRegex(dynamic, r"SONAME.*\[libberth\.so\.0\]")
        self.assertNotRegex(dynamic, r"NEEDED.*(libcu|blas|lapack)")

    @unittest.skipUnless("PLUGIN" in os.environ, "built without CUDA")
    def test_the_plugin_exports_one_name(self):
        self.assertRegex(" ".join(exports_of(os.environ["PLUGIN"])), r"^berth_\w+$")


class Headers(unittest.TestCase):
    def test_the_version_macros_give_the_version_of_the_project(self):
        text = (INCLUDE / "berth/types.h").read_text()
        numbers = re.findall(r"#define BERTH_VERSION_(?:MAJOR|MINOR|PATCH) (\d+)", text)
        self.assertEqual(".".join(numbers), os.environ["VERSION"])

    def assert_each_compiles_alone(self, compiler, language, standard):
        command = [compiler, "-x", language, f"-std={standard}", f"-I{INCLUDE}"]
        command += ["-pedantic", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", "-"]
        needs = {"cuda.h": "CUDA_INCLUDE", "mpi.h": "MPI_INCLUDE"}
        for header in [*HEADERS, MPI_HEADER]:
            flags = []
            if header.name in needs:
                if needs[header.name] not in os.environ:
                    continue
                flags = system_includes(needs[header.name])
            with self.subTest(header.name):
                source = f"#include <berth/{header.name}>\n".encode()
                result = subprocess.run(command + flags, input=source, check=False)
                self.assertEqual(result.returncode, 0)

    def test_they_compile_as_c99(self):
        self.assert_each_compiles_alone(os.environ["CC"], "c", "c99")

    @unittest.skipUnless(shutil.which("c++"), "there is no C++ compiler")
    def test_they_compile_as_cxx11(self):
        self.assert_each_compiles_alone("c++", "c++", "c++11")


if __name__ == "__main__":
    unittest.main()
