"""bench/publish.py, on made-up runs and a copy of the pages."""

import json
import re
import shutil
import sys
from pathlib import Path

from program import ProgramTest

ROOT = Path(__file__).resolve().parents[2]
PAGE, README = "docs/performance.md", "README.md"
MI = 1 << 20


def case(family, name, peer_ms, elements=1, **changes):
    """Clarion takes 2 ms."""
    return {
        **dict.fromkeys(("group", "gflops", "gb_per_s", "copy_share")),
        "name": name,
        "family": family,
        "dtype": "f32",
        "elements": elements,
        "shape": [elements],
        "clarion_ms": 2,
        "peers_ms": {"onnxruntime": peer_ms},
        "variants_ms": {},
        "failures": [],
        **changes,
    }


def models(peer_ms):
    return [
        case("model", "piper", peer_ms),
        case("language", "smollm2-genai prompt at 2048", 8, 128),
    ]


class Publishing(ProgramTest):
    def setUp(self):
        super().setUp()
        (self.folder / "docs").mkdir()
        for page in (PAGE, README):
            shutil.copyfile(ROOT / page, self.folder / page)
        self.files = 0

    def run_file(self, cases, **changes):
        run = {
            "format": 1,
            "complete": True,
            "cases": cases,
            "threads": 4,
            "driver": "9",
            "cpu": "A CPU",
            "instruction_set": "SVE",
            "device": "opencl:0 (x), schedule=cpu",
            "versions": {"torch": "1.0", "onnxruntime": "2.0"},
            **changes,
        }
        self.files += 1
        path = self.folder / f"{self.files}.json"
        path.write_text(json.dumps(run))
        return path

    def publish(self, *files, status=0):
        words = ["-B", ROOT / "bench/publish.py", "--root", self.folder, *files]
        return self.call(*words, program=sys.executable, status=status).stderr.decode()

    def block(self, page, name, root=None):
        text = ((root or self.folder) / page).read_text()
        return re.search(f"(?s)<!-- begin {name} -->(.*)<!-- end {name} -->", text)[1]

    def test_a_model_has_the_times_of_its_middle_run(self):
        self.publish(*(self.run_file(models(ms)) for ms in (20, 1, 3)))
        block = self.block(PAGE, "models")
        self.assertIn("| Piper | 1 | 2.0 | 3.0 | 1.50 |", block)
        self.assertIn("| 4 bits | prompt | 2,048 | 64000 | 16000 | 4.00 |", block)
        self.assertIn("A CPU with SVE, 4 threads; the median of 3 runs.", block)
        self.assertIn("Device `opencl:0 (x)`, driver 9; onnxruntime 2.0.", block)
        self.assertIn("| Piper |\n|---|\n| 1.50 |", self.block(README, "models"))
        self.assertEqual(self.block(PAGE, "ops"), self.block(PAGE, "ops", ROOT))

    def test_each_group_takes_its_own_files_and_gives_medians(self):
        peers = {"activation": 1, "math": 100, "tensor": 2, "norm": 4}
        ops = [case(name, name, ms, 16 * MI, copy_share=0.5) for name, ms in peers.items()]
        products = [case("matmul", f"m{ms}", ms) for ms in (1, 2, 50)] + [case("conv", "c", 3)]
        fused = [case("fused", "f", 0, peers_ms={"torch": 8, "torch.compile": 1})]
        self.publish(self.run_file(ops), self.run_file(products + fused), self.run_file(fused))
        self.assertIn(
            "| **Median** | - | - | - | 1.50 | - | - | - | - | 50% |", self.block(PAGE, "ops")
        )
        self.assertIn("| - | - | - | 1.50 | - |", self.block(README, "ops"))
        self.assertIn("| 3 | 1.00 | 0.50, `m1` | 25.00, `m50` |", self.block(PAGE, "products"))
        self.assertRegex(self.block(README, "products"), r"(?s)\| 1.00 \| 1.50 \|.*one run")
        self.assertRegex(self.block(PAGE, "fused"), r"(?s)\| 1 \| 4.00 .*\| 1 \| 0.50 .*2 runs")

    def test_what_cannot_be_compared_is_refused(self):
        failed = [*models(1), case("model", "kokoro", 1, failures=["wrong"])]
        for cause, other in {
            "differ in their 'instruction_set'": self.run_file(models(1), instruction_set="AVX2"),
            "needs every case": self.run_file(models(1), complete=False),
            "model, language": self.run_file(models(1)[:1]),
            "no ratio for kokoro": self.run_file(failed),
            "the same cases": self.run_file([*models(1), case("model", "kokoro", 1)]),
            "not a file of format 1": self.run_file([], format=2),
        }.items():
            with self.subTest(cause):
                self.assertIn(cause, self.publish(self.run_file(models(1)), other, status=1))
                self.assertEqual((self.folder / PAGE).read_text(), (ROOT / PAGE).read_text())
