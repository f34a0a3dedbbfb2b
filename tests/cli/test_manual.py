"""The manual agrees with the program and with itself. tests/release/readme.py runs the README."""

import difflib
import re
import shlex
import sys
from pathlib import Path

from program import CLARION, ProgramTest

ROOT = Path(__file__).resolve().parents[2]
README, CHANGELOG = ROOT / "README.md", ROOT / "CHANGELOG.md"
PAGES = sorted((ROOT / "docs").glob("*.md"))


def prose(page):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text())


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """Each relative link, as its file and its anchor."""
    for target in re.findall(r"\]\(([^):]+)\)", re.sub(r"`[^`]*`", "", prose(page))):
        name, _, anchor = target.partition("#")
        yield (page.parent / name).resolve() if name else page, anchor


class Pages(ProgramTest):
    def test_the_op_table_is_current(self):
        written = self.text(ROOT / "scripts/document_ops.py", CLARION, program=sys.executable)
        kept = (ROOT / "docs/op-table.md").read_text()
        changes = difflib.unified_diff(kept.splitlines(), written.splitlines(), n=0, lineterm="")
        advice = "run: scripts/document_ops.py build/clarion > docs/op-table.md"
        self.assertTrue(kept == written, "\n".join([advice, *changes]))

    def test_links_lead_somewhere(self):
        for page in (README, CHANGELOG, *PAGES):
            for file, anchor in links(page):
                with self.subTest(page=page.name, file=file.name, anchor=anchor):
                    self.assertTrue(file.exists())
                    if anchor:
                        self.assertIn(anchor, anchors(file))

    def test_the_readme_lists_every_page(self):
        self.assertEqual(set(PAGES) - {file for file, _ in links(README)}, set())


class ManPage(ProgramTest):
    def setUp(self):
        super().setUp()
        source = (ROOT / "docs/clarion.1").read_text()
        self.man = re.sub(r"\\f[BIR]", "", source).replace("\\-", "-").replace("\\(aq", "'")
        commands = re.findall(r"(?m)^  (\w+) ", self.text("--help"))
        self.helps = [self.text(command, "--help") for command in commands]

    def section(self, name):
        return re.search(rf"(?ms)^\.SH {name}\n(.*?)^\.SH", self.man)[1]

    def test_each_command_has_its_usage_and_its_flags(self):
        described = re.findall(r"(?ms)^\.SS (.*?)$.*?^Flags: (.*?)$", self.section("COMMANDS"))
        self.assertEqual(
            {usage: {*flags.split(), "--help"} for usage, flags in described},
            {
                re.match("Usage: (.*)", text)[1]: set(re.findall(r"(?m)^  (?:-\w, )?(--\S+)", text))
                for text in self.helps
            },
        )

    def test_each_flag_has_an_entry(self):
        self.assertEqual(
            set(re.findall(r"(?m)^\.TP\n(.*)", self.section("OPTIONS"))),
            set(re.findall(r"(?m)^  (-.*?)(?:  | [a-z])", "".join(self.helps))),
        )

    def test_it_has_the_variables_of_the_manual(self):
        page = (ROOT / "docs/devices.md").read_text()
        options = re.search(r"(?ms)^\| Option \|.*?\n\n", page)[0]
        self.assertEqual(
            set(re.findall(r"(?m)^\.B (CLARION_\w+)", self.section("ENVIRONMENT"))),
            {"CLARION_DEVICE", *re.findall(r"(?m)^\| `(CLARION_\w+)`", page)}
            | {f"CLARION_{name.upper()}" for name in re.findall(r"(?m)^\| `(\w+)`", options)},
        )

    def test_the_examples_run(self):
        examples = re.findall(r"(?m)^clarion (.*)", self.section("EXAMPLES"))
        self.assertTrue(examples)
        for example in examples:
            self.call(*shlex.split(example))
