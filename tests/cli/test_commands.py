"""The commands that describe, check and time."""

import json
import re
import shutil

from program import BUILD, ProgramTest

COMMANDS = ["devices", "ops", "run", "eval", "selftest", "bench", "cache"]
AUTO = {"CLARION_DEVICE": "auto"}


class Help(ProgramTest):
    def test_every_command_is_listed_and_has_help(self):
        overview = self.text("--help")
        for command in COMMANDS:
            self.assertRegex(overview, f"(?m)^  {command} ")
            self.assertIn(f"Usage: clarion {command} ", self.text(command, "--help"))
            self.assertEqual(self.text("help", command), self.text(command, "-h"))

    def test_version(self):
        self.assertRegex(self.text("--version"), r"^clarion \d+\.\d+\.\d+\n$")

    def test_wrong_usage(self):
        self.refused(2, "Usage: clarion COMMAND")
        self.refused(2, "'gelu' is not a command", "gelu")
        self.refused(2, "unexpected argument 'all'", "devices", "all")
        self.refused(2, "--json takes no value", "devices", "--json=yes")
        self.refused(2, "show or clear", "cache", "purge")
        for command in ("ops", "selftest", "bench"):
            self.refused(2, "softmax", command, "sofmax")
            self.refused(2, "no op matches", command, "zz*")


class Devices(ProgramTest):
    def test_the_chosen_device_and_its_settings(self):
        words = ("devices", "--option", "schedule=gpu")
        report = json.loads(self.text(*words, "--json", env=AUTO))
        (chosen,) = [device for device in report["devices"] if device["chosen"]]
        self.assertEqual(chosen["id"], report["chosen"])
        self.assertRegex(chosen["id"], "^opencl:")
        self.assertEqual(chosen["settings"]["schedule"]["value"], "gpu")
        self.assertIn("f32", chosen["dtypes"])

        text = self.text(*words, env=AUTO)
        self.assertIn(f"{chosen['id']}  {chosen['name']}  (chosen)\n", text)
        self.assertRegex(text, r"schedule +gpu \(.+\)")

    def test_without_a_device_the_list_is_still_printed(self):
        done = self.call("devices", "--json", status=1, env=self.no_opencl())
        report = json.loads(done.stdout)
        self.assertIsNone(report["chosen"])
        self.assertEqual([device["kind"] for device in report["devices"]], ["reference"])
        self.assertIn(report["error"], done.stderr.decode())

    def test_warnings_go_to_standard_error(self):
        (self.folder / "clarion-junk.so").write_text("junk")
        words = ("run", "relu", "[1]")
        done = self.call(*words, env={"CLARION_BACKEND_PATH": "."})
        self.assertRegex(done.stderr.decode(), "^clarion: warning: .*clarion-junk.so")
        done = self.call(*words, env={"CLARION_BACKEND_PATH": ".", "CLARION_LOG": "off"})
        self.assertEqual(done.stderr, b"")


class Ops(ProgramTest):
    def test_the_table_has_every_op_once(self):
        names = [op["name"] for op in json.loads(self.text("ops", "--json"))["ops"]]
        self.assertIn("gelu", names)
        self.assertCountEqual(re.findall(r"(?m)^  .* (\w+)\(.* -> ", self.text("ops")), names)

    def test_one_op(self):
        text = self.text("ops", "hard_sigmoid")
        self.assertIn("hard_sigmoid(x; alpha=0.2, beta=0.5) -> ", text)
        self.assertIn("clamp(alpha x + beta, 0, 1)", text)
        self.assertRegex(text, "native +f16 bf16 f32 f64")
        (op,) = json.loads(self.text("ops", "add_n", "--json"))["ops"]
        self.assertTrue(op["inputs"][0]["variadic"])

    def test_patterns_and_families(self):
        def names(pattern):
            return {op["name"] for op in json.loads(self.text("ops", pattern, "--json"))["ops"]}

        self.assertEqual(names("gelu*"), {"gelu", "gelu_backward"})
        self.assertLess({"gelu", "relu"}, names("activation"))

    def test_rules_show_when_only_primitives_are_used(self):
        def support(op):
            text = self.text("ops", op, "--json", "--option", "primitives_only=true")
            return json.loads(text)["ops"][0]["support"]

        self.assertIn("f32", support("gelu")["by_rule"])
        self.assertIn("f32", support("add")["native"])

    def test_it_needs_no_device_unless_one_is_named(self):
        report = json.loads(self.text("ops", "gelu", "--json", env=self.no_opencl()))
        self.assertEqual((report["device"], report["ops"][0]["support"]), (None, None))
        self.assertIn("gelu(x; approximate=false)", self.text("ops", env=self.no_opencl()))
        self.refused(1, "toaster", "ops", "--device", "toaster")


class Cache(ProgramTest):
    def test_a_run_fills_it_and_clear_empties_it(self):
        folder = self.folder / 'odd "\\\t\N{SNOWMAN} name'
        flags = ("--option", f"cache_dir={folder}")
        self.call("run", "gelu", "[1, 2]", "--device", "opencl", *flags)
        (folder / "notes.txt").write_text("mine")

        usage = json.loads(self.text("cache", "--json", *flags))
        self.assertEqual(usage["folder"], str(folder))
        self.assertGreater(usage["entries"], 0)
        self.assertRegex(self.text("cache", "clear", *flags), r"entries +0\n")
        self.assertEqual((folder / "notes.txt").read_text(), "mine")

    def test_off(self):
        usage = json.loads(self.text("cache", "--json", env={"CLARION_CACHE_DIR": "off"}))
        self.assertTrue(usage["disabled"])


class Bench(ProgramTest):
    def test_rate_and_time_give_the_bytes_moved(self):
        text = self.text("bench", "add", "--shape", "512,1024", "--device", "opencl")
        milliseconds, rate = map(float, re.search(r"(?m)^add +(\S+) +(\S+)$", text).groups())
        gigabytes = 3 * 512 * 1024 * 4 / 1e9
        self.assertLessEqual((milliseconds - 0.0005) * (rate - 0.05) / 1e3, gigabytes)
        self.assertGreaterEqual((milliseconds + 0.0005) * (rate + 0.05) / 1e3, gigabytes)

    def test_every_op_is_timed_or_says_why_not(self):
        names = [op["name"] for op in json.loads(self.text("ops", "--json"))["ops"]]
        text = self.text("bench", "*", "--shape", "4,4")
        rows = dict(re.findall(r"(?m)^(\w+) +(\d|skipped: .+)", text))
        self.assertCountEqual(rows, names)
        self.assertTrue(rows["where"].isdigit() and rows["add_n"].isdigit())
        self.assertIn("lacks f32", rows["bitwise_and"])

    def test_every_op_has_a_representative_call(self):
        for dtype in ("f32", "f16", "i32"):
            text = self.text("bench", "*", "--shape", "2,3,4,5", "--dtype", dtype)
            skipped = re.findall(r"(?m)^\w+ +skipped: .+", text)
            lacking = [row for row in skipped if not re.search(f"lacks {dtype}$|a view$", row)]
            self.assertEqual(lacking, [], "add a USE_BENCH row to src/verify/calls/table.c")

    def test_attributes_and_flags(self):
        for attributes in ([], ["layout=NHWC", "groups=5"], ["layout=NCHW", "begin_axis=-1"]):
            text = self.text("bench", "*bn_*", "norm", *attributes, "--shape", "2,3,4,5")
            self.assertNotIn("skipped", text)
        self.assertRegex(self.text("bench", "cast", "dtype=f16", "--shape=8"), r"cast +\d")
        self.call("bench", "softmax", "axis=3", "--shape=8", status=1)
        self.refused(2, "attribute 'axis'", "bench", "relu", "axis=0")
        for shape in ("0", "4x4", "4,", "-1"):
            self.refused(2, "--shape takes", "bench", "--shape", shape)


class Selftest(ProgramTest):
    def test_progress_and_report(self):
        done = self.call("selftest", "relu", "--device", "opencl")
        self.assertRegex(done.stderr.decode(), r"\[ +1/1\] relu +ok")
        self.assertRegex(done.stdout.decode(), r"(?s)Clarion \d.*driver.*schedule.*1 ops passed")

    def test_a_wrong_result_fails_it(self):
        shutil.copy(BUILD / "tests/host/.libs/mock_plugin.so", self.folder / "clarion-wrong.so")
        env = {"CLARION_BACKEND_PATH": ".", "CLARION_DEVICE": "wrong", "top_builddir": str(BUILD)}
        report = self.text("selftest", "gelu", "relu", status=1, env=env)
        self.assertRegex(report, "(?s)WRONG gelu.*1 ops passed, 1 failed")
