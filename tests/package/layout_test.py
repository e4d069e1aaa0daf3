"""The sizes, offsets and constants that programs compile in, against layout.txt.

Each line there is a C expression and its value on 64-bit Linux. Lines may be added, and
a struct that starts with its size may grow. Any other change needs a new major version.
"""

import os
import re
import subprocess
import sys
import unittest

from interface_test import HEADERS, HERE, INCLUDE

LINES = (HERE / "layout.txt").read_text().splitlines()


class Layout(unittest.TestCase):
    @unittest.skipUnless(sys.maxsize > 2**32, "the list is for 64-bit machines")
    def test_every_listed_value_holds(self):
        source = "#include <berth/berth.h>\n"
        source += "".join(f'_Static_assert({line}, "{line}");\n' for line in LINES)
        command = [os.environ["CC"], f"-I{INCLUDE}", "-x", "c", "-fsyntax-only", "-"]
        result = subprocess.run(command, input=source.encode(), check=False)
        self.assertEqual(result.returncode, 0)

    def test_every_struct_and_constant_is_listed(self):
        text = "".join(header.read_text() for header in HEADERS)
        names = set(re.findall(r"\bBERTH_[A-Z0-9_]+(?= =|,|\s*(?:/\*.*\*/)?\s*\})", text))
        names |= set(re.findall(r"#define (BERTH_\w+) 0x", text))
        names |= set(re.findall(r"typedef struct (\w+) \{", text))
        self.assertEqual(names - set(re.findall(r"\w+", " ".join(LINES))), set())


if __name__ == "__main__":
    unittest.main()
