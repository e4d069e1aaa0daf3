"""The berth-mpi program. Arguments: its path, the corrupter's, and the launcher up to the count."""

import json
import struct
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

PROGRAM, CORRUPTER, *LAUNCHER = sys.argv[1:]


def launch(ranks, *arguments, **variables):
    settings = [f"{name}={value}" for name, value in variables.items()]
    command = [*LAUNCHER, str(ranks), "env", *settings, PROGRAM, *map(str, arguments)]
    return subprocess.run(
        command, input="", capture_output=True, text=True, timeout=120, check=False
    )


class Check(unittest.TestCase):
    def test_the_table_flags_shared_cards(self):
        result = launch(3, "check", BERTH_SIM_DEVICES="1G,1G")
        self.assertEqual(result.returncode, 0, result.stderr)
        shared = ["SHARED by 2" in line for line in result.stdout.splitlines()[1:4]]
        self.assertEqual(shared, [True, False, True])
        self.assertNotIn("IDLE", result.stdout)
        self.assertIn("Every message arrived intact.", result.stdout)

    def test_json_has_idle_cards_and_every_size(self):
        result = launch(1, "check", "--json", BERTH_SIM_DEVICES="1G,1G,1G")
        findings = json.loads(result.stdout)
        self.assertEqual([host["cards"] for host in findings["idle"]], [2])
        sizes = [message["bytes"] for message in findings["messages"]]
        self.assertEqual(sizes, [4096 * 4**step for step in range(6)])
        self.assertEqual((result.returncode, findings["corrupt"]), (0, []))

    def test_an_abbreviated_flag_is_refused(self):
        result = launch(1, "check", "--js")
        self.assertEqual(result.returncode, 2)
        self.assertIn("unexpected argument: --js", result.stderr)

    def test_corruption_names_the_pair(self):
        result = launch(4, "check", "--json", LD_PRELOAD=CORRUPTER)
        self.assertEqual(result.returncode, 1)
        (found,) = json.loads(result.stdout)["corrupt"]
        self.assertEqual((found["from"], found["to"], found["at_byte"]), (2, 1, 800))
        self.assertIn("rank 1: a message from rank 2 arrived corrupt", result.stderr)

    def test_a_failing_copy_ends_every_rank(self):
        result = launch(3, "check", BERTH_SIM_FAULTS="copy:5+")
        self.assertEqual(result.returncode, 1)
        self.assertRegex(result.stderr, r"berth-mpi: rank 0: .*cop")


class Solve(unittest.TestCase):
    def save(self, name, rows):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        shape = (len(rows), len(rows[0]))
        header = f"{{'descr': '<f8', 'fortran_order': False, 'shape': {shape}}}\n"
        data = b"".join(struct.pack(f"<{len(row)}d", *row) for row in rows)
        start = b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header))
        path = Path(folder.name) / name
        path.write_bytes(start + header.encode() + data)
        return path

    def test_it_fits_a_line_with_more_ranks_than_rows(self):
        a = self.save("a.npy", [[1, 0], [1, 1], [1, 2]])
        result = launch(4, "solve", a, self.save("b.npy", [[2], [1], [6]]))
        self.assertEqual(result.returncode, 0, result.stderr)
        x = [round(float(word), 13) for word in result.stdout.split()]
        self.assertEqual(x, [1, 2])
        self.assertRegex(result.stderr, r"rank: +2 of 2\nresidual: +2\.449489742783")
        self.assertRegex(result.stderr, r"\ncondition: \d")

    def test_bad_input_is_reported_once(self):
        a = self.save("a.npy", [[1], [2]])
        result = launch(3, "solve", a, self.save("b.npy", [[1]]))
        self.assertEqual(result.returncode, 2)
        self.assertEqual(result.stderr.count("they must match"), 1)

    def test_a_nan_in_the_rows_of_any_rank_is_named(self):
        a = self.save("a.npy", [[1], [2], [3]])
        result = launch(2, "solve", a, self.save("b.npy", [[1], [2], [float("nan")]]))
        self.assertEqual((result.returncode, result.stdout), (2, ""))
        self.assertEqual(result.stderr.count("b.npy: row 3, column 1: 'nan'"), 1)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
