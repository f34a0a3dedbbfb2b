"""The error that ends a command with a message, and text that is safe to print."""

import re


class CommandError(Exception):
    """Something that the user can put right. Each argument is a line of the message."""


def printable(text: str) -> str:
    """Spell out control characters, so that a name from a model cannot steer the terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def some_of(names: list[str], most: int = 6) -> str:
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest or "none"


# ONNX Runtime's status code, the place in its source that raised it, and a partition's name.
_ORIGIN = re.compile(
    r"\[ONNXRuntimeError\] : \d+ : \w+ : |/\S+\.(?:cc|h):\d+ (?:[^()\n]*\([^\n]*?\)(?: const)? )?"
    r"|Non-zero status code returned while running ClarionExecutionProvider_.*?Status Message: "
)


def runtime_message(error: Exception) -> str:
    """The text of one of ONNX Runtime's exceptions, on one line."""
    return " ".join(_ORIGIN.sub("", str(error)).split())
