"""berth check passes healthy GPUs, and fails each kind of fault."""

import unittest

from program import BACKEND, OPERATIONS, ProgramTest, main


class Healthy(ProgramTest):
    def test_two_contexts_pass_and_only_real_ones_are_timed(self):
        pair = {"sim_devices": "1G,1G"} if BACKEND == "sim" else {"devices": "0,0"}
        text = self.succeeds("check", **pair).stdout
        for subject in ["all ones", "copies of 4 KiB", r"copy to .*GPU \d", *OPERATIONS]:
            self.assertRegex(text, f"(?s)(\n  {subject} +ok.*){{2}}")
        self.assertRegex(text, r"all \d+ checks passed")
        self.assertEqual("GB/s" in text, BACKEND == "cuda")
        self.assertEqual("simulated" in text, BACKEND == "sim")


@unittest.skipUnless(BACKEND == "sim", "needs GPUs made to order")
class Simulated(ProgramTest):
    def test_a_tiny_gpu_passes(self):
        self.assertIn("passed", self.succeeds("check", sim_devices="256K").stdout)

    def test_a_fault_fails_even_if_a_retry_hides_it(self):
        for fault in ["alloc:1+", "copy:3", "kernel:1", "kernel:1+", "lost:20"]:
            with self.subTest(fault):
                result = self.exits(1, "check", sim_devices="256K", sim_faults=fault)
                self.assertIn("FAILED: ", result.stdout)
                self.assertRegex(result.stderr, r"\d+ of \d+ checks failed")

    def test_a_card_that_cannot_start_fails(self):
        result = self.exits(1, "check", sim_devices="256K,0")
        self.assertRegex(result.stdout, "skipped device 1.*\n  start +FAILED: ")

    def test_a_machine_with_no_gpu_does_not_pass(self):
        self.fails(1, "no GPU", "check", backend="none")


if __name__ == "__main__":
    main()
