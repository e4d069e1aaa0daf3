"""info, features, options, explain and calibrate, on simulated GPUs and on none."""

import os
import re
from pathlib import Path
from unittest import mock

from program import NIST, OPERATIONS, ProgramTest, fields_of, main

GIB = 2**30
THREE_CARDS = "80G,40G,60G"
PRODUCT = ["explain", "matmul", "4096x4096", "4096x4096"]
FAMILIES = ["map", "function", "transpose", "pick", "scan", "sort", "take", "put", "select"]
FAMILIES += ["cholesky", "lu", "triangular", "qr", "qr-thin", "eigh", "svd"]


class Info(ProgramTest):
    def test_the_budget_is_nine_tenths_of_the_smallest_card(self):
        info = self.json_of("info", sim_devices=THREE_CARDS)
        cards = info["devices"]
        self.assertEqual((info["backend"], info["simulated"]), ("sim", True))
        self.assertEqual(info["initial_budget"], 36 * GIB)
        self.assertEqual([card["free"] / GIB for card in cards], [80, 40, 60])
        self.assertEqual([card["available"] / GIB for card in cards], [72, 36, 54])
        for card in cards:
            self.assertTrue(card["name"])
            self.assertGreaterEqual(card["total"], card["free"])

    def test_the_text_has_readable_sizes_and_the_peer_matrix(self):
        text = self.succeeds("info", sim_devices=THREE_CARDS).stdout
        self.assertRegex(fields_of(text)["initial budget"], "^36 GiB")
        self.assertRegex(text, "(?s)simulated GPU 1:.* 40 GiB free, 36 GiB available")
        self.assertRegex(text, r"\n +1 +Y +- +Y\n")
        self.assertNotIn("CUDA_VISIBLE_DEVICES", text)
        text = self.succeeds("info", sim_devices=THREE_CARDS, peer="off").stdout
        self.assertRegex(text, r"\n +1 +N +- +N\n")

    def test_a_context_is_always_its_own_peer(self):
        for peer, across in [("on", True), ("off", False)]:
            peers = self.json_of("info", sim_devices="1G,1G", peer=peer)["peers"]
            self.assertEqual(peers, [[True, across], [across, True]])

    def test_with_one_gpu_or_none_it_helps_to_find_the_rest(self):
        for backend in ["sim", "none"]:
            text = self.succeeds("info", backend=backend).stdout
            for clue in ["CUDA_VISIBLE_DEVICES", "/dev/nvidia", "driver version"]:
                self.assertIn(clue, text)

    def test_a_variable_is_given_whole_and_is_null_only_if_it_is_not_set(self):
        uuids = ",".join(f"GPU-{card:08x}-0000-0000-0000-000000000000" for card in range(32))
        for key in ["cuda_visible_devices", "nvidia_visible_devices"]:
            for value in [uuids, ""]:
                with mock.patch.dict(os.environ, {key.upper(): value}):
                    self.assertEqual(self.json_of("info")[key], value)
            with mock.patch.dict(os.environ):
                os.environ.pop(key.upper(), None)
                self.assertIsNone(self.json_of("info")[key])

    def test_with_no_gpu_the_budget_is_zero_and_the_reason_is_given(self):
        info = self.json_of("info", backend="none")
        self.assertEqual((info["initial_budget"], info["devices"]), (0, []))
        self.assertIn(info["problem"], self.succeeds("info", backend="none").stdout)

    def test_a_skipped_card_is_listed_with_its_reason(self):
        (card,) = self.json_of("info", sim_devices="1G,0")["skipped"]
        self.assertEqual(card["ordinal"], 1)
        text = self.succeeds("info", sim_devices="1G,0").stdout
        self.assertIn(card["problem"], text)


class Features(ProgramTest):
    def features(self, **options):
        lines = self.succeeds("features", **options).stdout.splitlines()
        pairs = [line.split(": ") for line in lines if not line.startswith("//")]
        self.assertEqual(len(pairs), 8)
        return {name: state for state, name in pairs}

    def test_with_no_gpu_everything_is_absent(self):
        self.assertEqual(set(self.features(backend="none").values()), {"ABSENT"})

    def test_p2p_needs_two_gpus_that_reach_each_other(self):
        self.assertEqual(self.features(sim_devices="1G,1G")["P2P"], "PRESENT")
        self.assertEqual(self.features(sim_devices="1G")["P2P"], "ABSENT")
        apart = self.features(sim_devices="1G,1G", peer="off")
        self.assertEqual(apart["P2P"], "ABSENT")


class Options(ProgramTest):
    def test_an_option_shows_its_value_and_its_default(self):
        entries = self.succeeds("options", policy="budget").stdout.split("\n\n")
        (policy,) = (entry for entry in entries if entry.startswith("BERTH_POLICY"))
        self.assertIn("BERTH_POLICY = budget\n", policy)
        self.assertIn("default: cost", policy)

    def test_markdown_has_a_row_of_four_cells_for_each_option(self):
        names = re.findall(r"(?m)^(BERTH_\w+) =", self.succeeds("options").stdout)
        lines = self.succeeds("options", "--markdown").stdout.splitlines()
        rows = [re.split(r"(?<!\\)\|", line)[1:-1] for line in lines]
        self.assertEqual({len(row) for row in rows}, {4})
        self.assertEqual([row[0].strip(" `") for row in rows[2:]], names)


class Explain(ProgramTest):
    def test_the_budget_policy_wants_an_estimate_strictly_below_the_budget(self):
        machine = {"policy": "budget", "sim_devices": THREE_CARDS}
        estimate = self.json_of(*PRODUCT, **machine)["estimate_bytes"]
        for budget, force, place in [
            (estimate, "none", "cpu"),
            (estimate + 1, "none", "gpu"),
            (estimate, "gpu", "gpu"),
            (estimate + 1, "cpu", "cpu"),
        ]:
            plan = self.json_of(*PRODUCT, memory_limit=budget, force=force, **machine)
            self.assertEqual((plan["place"], plan["budget_bytes"]), (place, budget))
            self.assertTrue(plan["reason"])

    def test_the_estimate_counts_the_operands_in_their_type(self):
        for flags, element_bytes in [([], 8), (["--f32"], 4)]:
            estimate = self.json_of(*PRODUCT, *flags)["estimate_bytes"]
            self.assertEqual(estimate // (3 * 4096**2), element_bytes)

    def test_the_cost_policy_keeps_small_work_on_the_cpu(self):
        plan = self.json_of("explain", "matmul", "16x16", "16x16")
        self.assertEqual(plan["place"], "cpu")

    def test_every_candidate_is_shown_and_the_winner_is_marked(self):
        plan = self.json_of(*PRODUCT, sim_devices="8G,8G")
        places = [(each["place"], each["contexts"]) for each in plan["candidates"]]
        for place in [("cpu", []), ("gpu", [0]), ("gpu", [1])]:
            self.assertIn(place, places)
        self.assertIn((plan["place"], plan["contexts"]), places)

        text = self.succeeds(*PRODUCT, sim_devices="8G,8G").stdout
        rows = text.split("\n\n")[1].splitlines()[1:]
        self.assertEqual(len(rows), len(places))
        (winner,) = (row for row in rows if row.startswith("*"))
        self.assertTrue(winner.endswith(fields_of(text)["place"]))
        self.assertNotRegex("\n".join(rows), "(?<!simulated )GPU")

    def assert_shares_are_whole(self, plan):
        for each in [plan, *plan["candidates"]]:
            self.assertEqual(len(each["context_shares"]), len(each["contexts"]))
            self.assertAlmostEqual(each["cpu_share"] + sum(each["context_shares"]), 1)

    def test_work_in_one_place_has_a_whole_share_that_the_text_leaves_out(self):
        for force, shares in [("cpu", (1, [])), ("gpu", (0, [1]))]:
            plan = self.json_of(*PRODUCT, force=force)
            self.assertEqual((plan["cpu_share"], plan["context_shares"]), shares)
            self.assert_shares_are_whole(plan)
            self.assertNotIn("%", self.succeeds(*PRODUCT, force=force).stdout)

    def test_cards_that_hold_a_matrix_between_them_share_it_by_size(self):
        total = ["explain", "reduce", "sum", "400000x1000"]
        machine = {"sim_devices": "1G,3G", "force": "gpu"}
        plan = self.json_of(*total, **machine)
        self.assertEqual((plan["contexts"], plan["cpu_share"]), ([0, 1], 0))
        self.assertAlmostEqual(plan["context_shares"][0], 0.25, places=2)
        self.assert_shares_are_whole(plan)
        place = fields_of(self.succeeds(*total, **machine).stdout)["place"]
        self.assertEqual(place, "simulated GPUs 0, 1 (25%, 75%)")

    def test_the_cpus_share_of_a_matrix_that_is_too_large_is_shown(self):
        total = ["explain", "reduce", "sum", "400000x1000"]
        machine = {"sim_devices": "2G", "threads": 16}
        plan = self.json_of(*total, **machine)
        self.assert_shares_are_whole(plan)
        (mixed,) = (each for each in plan["candidates"] if each["contexts"])
        rest = 1 - plan["budget_bytes"] / (400000 * 1000 * 8)
        self.assertAlmostEqual(mixed["cpu_share"], rest, delta=0.05)
        on_gpu, on_cpu = mixed["context_shares"][0], mixed["cpu_share"]
        self.assertIn(
            f"simulated GPU 0 ({on_gpu:.0%}) and CPU ({on_cpu:.0%})\n",
            self.succeeds(*total, **machine).stdout,
        )

    def test_every_operation_can_be_explained_beyond_any_memory(self):
        usage = self.succeeds("explain", "--help").stdout
        forms = re.findall(r"(?m)^  (\w+)(?: \[\S*\|(\w+)\])?((?: SHAPE)+)", usage)
        self.assertEqual({name for name, _, _ in forms}, OPERATIONS)
        for name, variant, shapes in forms:
            words = f"{name} {variant} {shapes.replace('SHAPE', '1000000x1000000')}"
            with self.subTest(words):
                plan = self.json_of("explain", *words.split(), policy="budget")
                self.assertEqual(plan["place"], "cpu")
                least = 10**6 if name == "diagonal" else 10**12
                self.assertGreaterEqual(plan["estimate_bytes"], 8 * least)

    def test_the_other_shapes_follow_from_those_given(self):
        for words, elements in [
            ("take 5000x1 100x300 --by row", 5000 * 300),
            ("take 1x5000 300x100 --by col", 5000 * 300),
            ("put accumulate 300x5000 7x1 1x1 --by col", 300 * 5000),
            ("arg_reduce max 3000x500 --by row", 3000 * 500),
            ("reshape row 3000x500 1500000x1", 2 * 3000 * 500),
            ("diagonal 1x2000", 2000**2),
            ("lu 500x3000", 3000 * 500),
            ("lu_solve trans 1000x1000 1000x3", 1000**2),
            ("qr_form_q 3000x500", 2 * 3000 * 500),
            ("qr_thin 500x3000", 2 * 3000 * 500),
            ("svd 500x3000", 2 * 3000 * 500),
            ("solve_rcond 3000x500 3000x2", 3000 * 500),
        ]:
            with self.subTest(words):
                plan = self.json_of("explain", *words.split())
                self.assertGreaterEqual(plan["estimate_bytes"], 8 * elements)


class Calibrate(ProgramTest):
    def test_it_shows_progress_and_prints_the_file_it_saved(self):
        machine = {"cache_dir": self.folder, "backend": "none"}
        result = self.succeeds("calibrate", **machine)
        model = Path(result.stdout.rstrip("\n"))
        self.assertEqual(list(self.folder.iterdir()), [model])
        self.assertRegex(result.stderr, r"\[1/\d+\] \w")
        runs = re.findall(r"(?m)^run 0 (\d+)(?: \d+){8} (.+)$", model.read_text())
        self.assertLessEqual(
            {(bits, name) for bits in ["32", "64"] for name in FAMILIES}, set(runs)
        )

        model.write_text("damaged")
        self.succeeds("reduce", "sum", NIST / "norris.mtx", **machine)


if __name__ == "__main__":
    main()
