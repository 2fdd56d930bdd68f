"""What a result says of the machine and the libraries that gave it."""

import platform
from importlib.metadata import version
from typing import Any

import av
from joblib import cpu_count
from llvmlite.binding import get_host_cpu_name

import mfhodg
from mfhodg.runtime._keys import LIBRARIES


def versions() -> dict[str, str]:
    own = {
        "mfhodg": mfhodg.__version__,
        "python": platform.python_version(),
        "ffmpeg": av.ffmpeg_version_info,
    }
    return own | {name: version(name) for name in LIBRARIES}


def machine() -> dict[str, Any]:
    processor = f"{platform.machine()}, {get_host_cpu_name()}"
    return {"system": platform.system(), "processor": processor, "cores": cpu_count()}
