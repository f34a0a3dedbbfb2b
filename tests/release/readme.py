"""Run every command and code sample of the README in the current folder, in their order.

| In the README | Is |
|---|---|
| An `sh` block | A command on each line |
| A `console` block | Commands after `$ `, each followed by all that it prints |
| A `c` block | Saved under the file name that its first line gives, for a later command to use |
| A `python` block, or one with `pip install` | Left out: they need the Python package |
| Inline code that starts as a command does | A command |
"""

import re
import subprocess
import sys
import time
from pathlib import Path

SAMPLE = re.compile(
    r"^ *```(?P<language>\w*)\n(?P<block>.*?)^ *```$|`(?P<inline>[^`]+)`", re.M | re.S
)
COMMAND = re.compile(r"scripts/|(clarion|make|sudo|cc|cmake|man|pkg-config) ")


def run(command, expected=None):
    start = time.monotonic()
    done = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", command],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode != 0:
        sys.exit(f"README: '{command}' exits with {done.returncode}:\n{done.stdout}{done.stderr}")
    if expected not in (None, done.stdout):
        sys.exit(f"README: '{command}' prints\n{done.stdout}and not\n{expected}")
    print(f"{time.monotonic() - start:5.1f} s  {command}", flush=True)


def run_block(language, text, later_text):
    if language == "python" or "pip install" in text:
        return
    if language == "sh":
        for line in text.splitlines():
            run(line)
    elif language == "console":
        for entry in re.split(r"(?m)^\$ ", text)[1:]:
            run(*entry.split("\n", 1))
    elif language == "c" and (name := re.match(r"/\* (\w+\.c)\b", text)):
        if not re.search(rf"(?m)^(\$ )?cc .*{re.escape(name[1])}", later_text):
            sys.exit(f"README: no command compiles {name[1]}")
        Path(name[1]).write_text(text)
    else:
        sys.exit(f"README: cannot run this '{language}' block; see {__file__}:\n{text}")


def main():
    text = Path("README.md").read_text()
    for sample in SAMPLE.finditer(text):
        if sample["block"]:
            run_block(sample["language"], sample["block"], text[sample.end() :])
        elif COMMAND.match(sample["inline"]):
            run(" ".join(sample["inline"].splitlines()))


if __name__ == "__main__":
    main()
