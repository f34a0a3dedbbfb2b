"""The devices that the provider lists, and the choice among them, on imitated machines."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from tools.provider import provider_path

ROOT = Path(__file__).parents[2]
CPU_PROVIDER = "CPUExecutionProvider"


class Machines(unittest.TestCase):
    def imitation(self, name):
        layer = provider_path().parents[1] / "tests/layer/.libs/imitation.so"
        if not layer.exists():
            self.skipTest(f"{layer} is not built: make check-onnxruntime builds it")
        return {"OPENCL_LAYERS": str(layer), "TEST_IMITATION": name}

    def no_driver(self):
        return {"OCL_ICD_VENDORS": self.enterContext(tempfile.TemporaryDirectory())}

    def check(self, machine, choices):
        """In a new process, each way of choosing gives its device. Returns the list and the log."""
        unset = ("CLARION_DEVICE", "OCL_ICD_FILENAMES")
        environment = {k: v for k, v in os.environ.items() if k not in unset} | machine
        command = [sys.executable, "-B", "-m", "tests.onnxruntime.choose", *choices]
        child = subprocess.run(
            command, cwd=ROOT, env=environment, capture_output=True, text=True, check=False
        )
        self.assertEqual(child.returncode, 0, child.stderr)
        devices, chosen = json.loads(child.stdout)
        self.assertEqual(chosen, choices)
        return devices, child.stderr

    def test_several_gpus(self):
        choices = {
            "plain": CPU_PROVIDER,
            "DEFAULT": "Processor",
            "PREFER_CPU": "Processor",
            "PREFER_GPU": "Large Card",
            "PREFER_NPU": "Gate Array",
            "0": "Large Card",
            "2": "Integrated Graphics",
            "0=small": "Small Card",
            "0=cpu": "Processor",
        }
        devices, _ = self.check(self.imitation("several-gpus"), choices)
        best_first = [
            ["opencl:4", "Large Card", "GPU", "1"],
            ["opencl:2", "Small Card", "GPU", "1"],
            ["opencl:1", "Integrated Graphics", "GPU", "0"],
            ["opencl:5", "Gate Array", "NPU", None],
            ["opencl:0", "Processor", "CPU", None],
        ]
        self.assertEqual(devices, best_first)

    def test_the_variable_chooses_in_place_of_the_first(self):
        choices = {
            "0": "Small Card",
            "0=auto": "Large Card",
            "2": "Integrated Graphics",
            "PREFER_CPU": "Processor",
        }
        self.check(self.imitation("several-gpus") | {"CLARION_DEVICE": "small"}, choices)

    def test_a_gpu_alone(self):
        choices = dict.fromkeys(["plain", "DEFAULT", "PREFER_CPU"], CPU_PROVIDER)
        devices, _ = self.check(self.imitation("discrete"), choices)
        self.assertEqual({device[2] for device in devices}, {"GPU"})

    def test_a_run_on_a_gpu_waits_once_at_its_end(self) -> None:
        log = self.enterContext(tempfile.NamedTemporaryFile())
        environment = os.environ | self.imitation("discrete") | {"TEST_CALL_LOG": log.name}
        command = [sys.executable, "-B", "-m", "tests.onnxruntime.traffic"]
        runs = json.loads(subprocess.check_output(command, cwd=ROOT, env=environment))
        for name, ending in [("sound", "^right$"), ("bad index", "index 5"), ("bad shape", "Add")]:
            with self.subTest(name):
                outcome, calls = runs[name]
                self.assertRegex(outcome, ending)
                self.assertEqual([call for call in calls if call.startswith("blocking")], [])
                self.assertEqual(calls.index("wait"), len(calls) - 1)
                self.assertEqual(calls[calls.index("launch") + 1], "flush")

    def test_no_usable_device(self):
        choices = dict.fromkeys(["plain", "DEFAULT", "PREFER_CPU", "PREFER_GPU"], CPU_PROVIDER)
        for machine, why in [(self.no_driver, "driver"), (lambda: self.imitation("no-nan"), "NaN")]:
            with self.subTest(why):
                devices, log = self.check(machine(), choices)
                self.assertEqual(devices, [])
                self.assertRegex(log, f"Clarion lists no device: .*{why}")

    def test_no_driver_but_the_reference_is_asked_for(self):
        devices, _ = self.check(self.no_driver() | {"CLARION_DEVICE": "reference"}, {})
        self.assertEqual([(device[0], device[2]) for device in devices], [("reference", "CPU")])
