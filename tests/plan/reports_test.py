"""BERTH_STATS and BERTH_TRACE on reported_program.c, and the tables in the tuning guide."""

import json
import os
import re
import resource
import subprocess
import tempfile
import unittest
from pathlib import Path

GUIDE = Path(__file__).resolve().parents[2] / "docs" / "tuning.md"
MATRIX_BYTES = 64 * 64 * 8


def run(*names, status=0, prepare=None, **options):
    """Returns what the program logs. Each keyword sets a BERTH_* option."""
    options = {"backend": "sim", "sim_devices": "1G,1G", **options}
    settings = {f"BERTH_{name.upper()}": str(value) for name, value in options.items()}
    result = subprocess.run(
        [os.environ["REPORTED_PROGRAM"], *names],
        env={**os.environ, **settings},
        preexec_fn=prepare,
        restore_signals=False,  # Python ignores SIGXFSZ, and so will the program
        capture_output=True,
        timeout=120,
        check=False,
    )
    log = result.stderr.decode(errors="replace")
    assert result.returncode == status, log
    return log


def events_of(*names):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "trace.json"
        run(*names, trace=path)
        return json.loads(path.read_text(encoding="utf-8"))


def trace(*names):
    """The spans, each with the names of its process and its row."""
    events = events_of(*names)
    labels = {
        (event["pid"], event.get("tid")): event["args"]["name"]
        for event in events
        if event["ph"] == "M"
    }
    spans = [event for event in events if event["ph"] == "X"]
    for span in spans:
        span["process"] = labels[span["pid"], None]
        span["row"] = labels.get((span["pid"], span["tid"]))
    return spans


def counters_in(log):
    return dict(re.findall(r"^berth: (\w+) +(\d+)$", log, re.MULTILINE))


class Stats(unittest.TestCase):
    def test_nothing_is_logged_unless_asked(self):
        self.assertEqual(run(), "")

    def test_operations_are_counted_by_name_and_place(self):
        log = run("mine", "mine", stats=1, log="off")
        self.assertEqual(log.count("on sim"), 1)
        self.assertRegex(log, r"matmul +1 +[\d.]+ \w+ +2 +[\d.]+ \w+\n")
        self.assertRegex(log, r"mine +2 +[\d.]+ \w+ +0 ")

    def test_the_counters_tell_what_moved(self):
        counters = counters_in(run(stats=1))
        for name in ("bytes_to_device", "bytes_to_host"):
            self.assertEqual(int(counters[name]), MATRIX_BYTES)
        self.assertEqual((counters["evictions"], counters["fallbacks"]), ("0", "0"))

    def test_names_beyond_the_table_are_counted_together(self):
        log = run(*(f"task{number}" for number in range(300)), stats=1)
        counts = re.findall(r"(?:task\d+|\(others\)) +(\d+) ", log)
        self.assertIn("(others)", log)
        self.assertEqual(sum(map(int, counts)), 300)


class Trace(unittest.TestCase):
    def test_a_task_has_its_place_reason_prediction_and_time(self):
        products = [span for span in trace() if span["name"] == "matmul"]
        products.sort(key=lambda span: span["process"])
        self.assertEqual([span["process"] for span in products], ["CPU", "context 0", "context 1"])
        for span in products:
            self.assertIn("forced", span["args"]["reason"])
            self.assertGreater(span["args"]["predicted_us"], 0)
            self.assertGreater(span["dur"], 0)
            self.assertEqual(span["args"]["actual_us"], span["dur"])
        for span in products[1:]:
            self.assertRegex(span["row"], r"^lane \d$")

    def test_each_direction_of_copy_has_a_row(self):
        copies = {
            (span["process"], span["row"], span["args"]["bytes"])
            for span in trace()
            if span["name"] == "copy"
        }
        self.assertIn(("context 0", "to device", MATRIX_BYTES), copies)
        self.assertIn(("context 1", "from peer", MATRIX_BYTES), copies)
        self.assertIn(("context 1", "to host", MATRIX_BYTES), copies)

    def test_any_task_name_stays_text(self):
        valid = ['a "b" \\c\\', '"},{"x":"%s%n', "\x01\t\n\x1b\x7f", "é€\U0001d11e"]
        invalid = [b"\xff\x80", b"\xc0\xaf", b"\xed\xa0\x80", b"\xe2\x82"]
        spans = trace(*(name.encode() for name in valid), *invalid)
        names = [span["name"] for span in spans if span["name"] not in ("matmul", "copy")]
        self.assertCountEqual(names, valid + ["\ufffd" * len(name) for name in invalid])

    def test_a_long_trace_is_whole(self):
        spans = trace(*["é" * 500] * 1000)
        self.assertEqual(sum(span["name"].startswith("é") for span in spans), 1000)

    def test_a_path_that_cannot_be_written_is_refused_by_name(self):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "missing" / "trace.json"
            self.assertIn(f"BERTH_TRACE is '{path}'", run(status=1, trace=path))

    def test_a_failed_write_draws_a_warning_and_the_run_goes_on(self):
        def limit_files():
            resource.setrlimit(resource.RLIMIT_FSIZE, (512, 512))

        with tempfile.TemporaryDirectory() as folder:
            log = run(prepare=limit_files, trace=Path(folder) / "trace.json")
        self.assertIn("the trace is incomplete", log)


class Batches(unittest.TestCase):
    """A pause may close a batch early, so these look for one run that has none."""

    def test_the_log_tells_what_went_together_and_what_was_dropped(self):
        lines = [
            "berth: binary 64x64x1 was dropped from batch 1: nobody could read its result\n",
            "berth: batch 1: 1 for the CPU, 2 for GPUs, 1 dropped\n",
        ]
        logs = (run(log="debug") for _ in range(50))
        self.assertTrue(any(all(line in log for line in lines) for log in logs))

    def test_the_trace_does_too(self):
        def story(events):
            marks = [(each["name"], each["args"]) for each in events if each["ph"] == "i"]
            return marks, [each["args"]["batch"] for each in events if each["name"] == "matmul"]

        marks = [
            ("dropped", {"operation": "binary", "batch": 1}),
            ("batch", {"batch": 1, "on_cpu": 1, "on_gpu": 2, "dropped": 1, "plans": ""}),
        ]
        self.assertIn((marks, [1, 1, 1]), (story(events_of()) for _ in range(50)))


class Guide(unittest.TestCase):
    def test_its_options_are_what_the_program_prints(self):
        command = [os.environ["PROGRAM"], "options", "--markdown"]
        table = subprocess.check_output(command, encoding="utf-8")
        self.assertTrue(
            f"\n\n{table}\n" in GUIDE.read_text(encoding="utf-8"),
            f"{GUIDE} needs the output of `berth options --markdown`",
        )

    def test_it_lists_every_counter(self):
        section = GUIDE.read_text(encoding="utf-8").split("## Counters")[1]
        listed = re.findall(r"^\| `(\w+)` \|", section, re.MULTILINE)
        self.assertEqual(listed, list(counters_in(run(stats=1))))


if __name__ == "__main__":
    unittest.main()
