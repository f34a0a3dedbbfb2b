"""Usage: readme.py VENV URL. Run every command and code sample of the README in the current folder.

They run in order. Their virtual environment goes in VENV, and pip gets URL in place of the folder.

| In the README | Is |
|---|---|
| An `sh` block | A command on each line |
| A `console` block | Commands after `$ `, each followed by all that it prints |
| A `c` block | Saved under the file name that its first line gives, for a later command to use |
| A `python` block | A program |
| Inline code that starts as a command does | A command |
"""

import os
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path

SAMPLE = re.compile(
    r"^ *```(?P<language>\w*)\n(?P<block>.*?)^ *```$|`(?P<inline>[^`]+)`", re.M | re.S
)
COMMAND = re.compile(r"scripts/|(clarion|make|sudo|cc|cmake|man|pkg-config) ")
VENV, URL = sys.argv[1:]


def run(command, expected=None):
    command = re.sub(r"(?<= )\.venv\b", shlex.quote(VENV), command)
    command = re.sub(r"(?<=pip install )(.* )?\.$", rf"\1{shlex.quote(URL)}", command)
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
    if "/bin/activate" in command:
        os.environ["PATH"] = f"{VENV}/bin:{os.environ['PATH']}"
    print(f"{time.monotonic() - start:5.1f} s  {command.splitlines()[0]}", flush=True)


def run_block(language, text, later_text):
    if language == "python":
        run(f"python -c {shlex.quote(text)}")
    elif language == "sh":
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
