"""The sizes, offsets and constants that programs compile in, against layout*.txt.

Each line there is a C expression and its value on 64-bit Linux. Lines may be added, and
a struct that starts with its size may grow. Any other change needs a new major version.
"""

import os
import re
import subprocess
import sys
import unittest

from interface_test import HAS_MPI, HEADERS, HERE, INCLUDE, MPI_HEADER, system_includes


def lines_of(list_name):
    return (HERE / list_name).read_text().splitlines()


@unittest.skipUnless(sys.maxsize > 2**32, "the lists are for 64-bit machines")
class Values(unittest.TestCase):
    def assert_hold(self, header, list_name, flags=()):
        source = f"#include <berth/{header}>\n"
        source += "".join(f'_Static_assert({line}, "{line}");\n' for line in lines_of(list_name))
        command = [os.environ["CC"], f"-I{INCLUDE}", *flags, "-x", "c", "-fsyntax-only", "-"]
        result = subprocess.run(command, input=source.encode(), check=False)
        self.assertEqual(result.returncode, 0)

    def test_every_listed_value_holds(self):
        self.assert_hold("berth.h", "layout.txt")

    @unittest.skipUnless(HAS_MPI, "built without MPI")
    def test_every_listed_mpi_value_holds(self):
        self.assert_hold("mpi.h", "layout-mpi.txt", system_includes("MPI_INCLUDE"))


class Lists(unittest.TestCase):
    def test_every_struct_and_constant_is_listed(self):
        text = "".join(header.read_text() for header in [*HEADERS, MPI_HEADER])
        names = set(re.findall(r"\bBERTH_[A-Z0-9_]+(?= =|,|\s*(?:/\*.*\*/)?\s*\})", text))
        names |= set(re.findall(r"#define (BERTH_\w+) 0x", text))
        names |= set(re.findall(r"typedef struct (\w+) \{", text))
        lines = lines_of("layout.txt") + lines_of("layout-mpi.txt")
        self.assertEqual(names - set(re.findall(r"\w+", " ".join(lines))), set())


if __name__ == "__main__":
    unittest.main()
