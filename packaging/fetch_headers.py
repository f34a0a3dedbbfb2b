"""Usage: fetch_headers.py PREFIX. Put ONNX Runtime's headers in PREFIX/include.

ONNX Runtime's wheels have no headers, so they come from conda-forge's package.
"""

import asyncio
import shutil
import sys
import tempfile
from pathlib import Path

from rattler import Client, Gateway
from rattler.package_streaming import download_and_extract

# The oldest release that runs the provider. Its headers are the same on every platform.
VERSION = "1.24.2"
PLATFORM = "linux-64"

ADVICE = f"""\
The provider needs the headers of ONNX Runtime 1.24 or later. Get them in one of these ways, and set
ONNXRUNTIME_PREFIX to the folder that has include/:
  Download onnxruntime-linux-x64-{VERSION}.tgz from ONNX Runtime's releases on GitHub, and unpack it
  conda create --prefix FOLDER --channel conda-forge --no-deps onnxruntime-cpp={VERSION}"""


async def download(scratch: Path) -> Path:
    """Unpack the package under `scratch`, and return its folder."""
    client = Client.default_client(timeout=120)
    gateway = Gateway(cache_dir=scratch / "index", client=client)
    spec = f"onnxruntime-cpp =={VERSION} *cpu*"
    (records,) = await gateway.query(["conda-forge"], [PLATFORM], [spec], recursive=False)
    if not records:
        raise LookupError(f"it has no {spec}")
    await download_and_extract(client, records[0].url, scratch / "package", records[0].sha256)
    return scratch / "package"


def fetch(prefix: Path) -> None:
    prefix.mkdir(parents=True, exist_ok=True)
    # Beside their place, so that the headers appear whole or not at all.
    with tempfile.TemporaryDirectory(dir=prefix) as scratch:
        try:
            package = asyncio.run(download(Path(scratch)))
        except Exception as error:  # Rattler's errors have no other base in common.
            cause = str(error).partition("\n")[0]
            sys.exit(f"Cannot fetch ONNX Runtime's headers from conda-forge: {cause}\n{ADVICE}")
        shutil.move(package / "include", prefix)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    fetch(Path(sys.argv[1]))
