"""Tests of `python -m onnxruntime_ep_clarion`, from the package's source."""

import sys
from pathlib import Path

PACKAGES = Path(__file__).parents[3] / "python"
sys.path.insert(0, str(PACKAGES))
