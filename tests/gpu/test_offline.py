"""The offline compile's verdicts, on reports that are written here. Its canaries test real ones."""

import unittest
from dataclasses import replace

from .chips import CHIPS
from .compilers import Report
from .main_loop import Loop, main_loop
from .offline import Program, judge
from .recording import Launch
from .reports import Code, ReportError

LOAD, FMA = "global_load_b128 v[0:3], v[4:5], off", "v_fmac_f32_e32 v0, v1, v2"
PAIR = "v_dual_fmac_f32 v0, v1, v2 :: v_dual_fmac_f32 v3, v4, v5"
WAIT = "s_waitcnt vmcnt(0)"


def loop(label: str, *body: str) -> str:
    return "\n\t".join([f"{label}:", *body, f"s_cbranch_scc0 {label} ; bfa1ff00\n"])


class MainLoop(unittest.TestCase):
    def test_every_instruction_counts_and_a_pair_is_one(self) -> None:
        body = [LOAD, WAIT, "s_delay_alu instid0(VALU_DEP_1)", PAIR, FMA, "(then repeated 2 times)"]
        self.assertEqual(main_loop(f"{FMA}\n{loop('BB1', *body)}{FMA}"), Loop(8, 4, 5))

    def test_addresses_and_conversions_are_not_multiply_adds(self) -> None:
        others = ["v_mad_u32_u24 v0, v1, v2, v3", "v_fma_mix_f32 v0, 1.0, v1, neg(0)"]
        mixed = "v_fma_mix_f32 v0, v1, v2, v0"
        self.assertEqual(main_loop(loop("BB1", LOAD, *others, mixed)), Loop(5, 1, 1))

    def test_code_that_may_be_skipped_counts(self) -> None:
        text = loop("BB1", LOAD, "s_cbranch_execz BB2", WAIT, "BB2:", FMA)
        self.assertEqual(main_loop(text), Loop(5, 1, 1))

    def test_an_inner_loop_without_the_loads_is_not_the_whole(self) -> None:
        self.assertEqual(main_loop(loop("BB1", LOAD, WAIT, loop("BB2", FMA, FMA))), Loop(6, 2, 2))

    def test_it_does_the_most_and_is_then_the_shortest(self) -> None:
        edge, interior = loop("BB1", LOAD, WAIT, FMA, FMA), loop("BB2", LOAD, WAIT, PAIR)
        self.assertEqual(main_loop(edge + interior + loop("BB3", LOAD, FMA)), Loop(4, 1, 2))

    def test_straight_code_has_none(self) -> None:
        self.assertIsNone(main_loop(f"BB0:\n{LOAD}\n{FMA}\ns_endpgm"))


SOUND = Code(96, 0, 0, 8, wide_loads=2, wide_stores=1, assembly=loop("BB1", LOAD, *[FMA] * 5))
MATMUL = Program("0-gemm", Launch("gemm", "", 1, 1), ["matmul"], loads=2, stores=1, loop_goal=0.7)
SCAN = Program("0-scan", Launch("scan", "", 1, 1), ["cumsum"])


def fails(chip: str, program: Program, code: Code, report: Report | None = None) -> bool:
    reading = replace(CHIPS[chip], read=lambda _: code)
    lines = judge(reading, program, report or Report("text", 1), seconds=10)
    return any(line.startswith("FAIL") for line in lines)


class Verdicts(unittest.TestCase):
    def test_each_fault_alone_fails(self) -> None:
        self.assertFalse(fails("rdna3", MATMUL, SOUND))
        for code in (
            replace(SOUND, scratch_bytes=4),
            replace(SOUND, spills=1),
            replace(SOUND, occupancy=7),
            replace(SOUND, wide_loads=1),
            replace(SOUND, wide_stores=0),
            replace(SOUND, assembly=loop("BB1", LOAD, *[FMA] * 4)),
            replace(SOUND, assembly=""),
        ):
            self.assertTrue(fails("rdna3", MATMUL, code), code)
        for report in (Report("text", 10.5), Report("", 1), Report("error", 1, has_failed=True)):
            self.assertTrue(fails("rdna3", MATMUL, SOUND, report), report)

    def test_mali_is_excused_only_for_time_and_for_some_families(self) -> None:
        spilling = replace(SOUND, spills=1)
        self.assertFalse(fails("mali-g610", SCAN, spilling, Report("text", 50)))
        self.assertTrue(fails("mali-g610", replace(SCAN, calls=["cumsum", "softmax"]), spilling))
        self.assertTrue(fails("dg2", SCAN, spilling))

    def test_a_report_in_other_words_is_refused(self) -> None:
        for name, chip in CHIPS.items():
            with self.subTest(name), self.assertRaises(ReportError):
                chip.read("Build succeeded.\ndone: 0 private bytes, 0.10 s\n")
