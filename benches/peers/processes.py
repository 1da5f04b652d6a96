"""Runs the programs that are compared, and gives the peers the environment that suits them best."""

import ctypes.util
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

SETTINGS_THAT_SLOW_THE_PEER = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
AVX2_ONLY = {"ATEN_CPU_CAPABILITY": "avx2", "ONEDNN_MAX_CPU_ISA": "AVX2", "MKL_ENABLE_INSTRUCTIONS": "AVX2"}
BYTES_PER_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


class RunError(Exception):
    pass


@dataclass(frozen=True)
class Finished:
    output: str
    seconds: float
    peak_megabytes: float
    """Never below the size of this process, which a child starts from. So the runners import no peer."""


def run(command: Sequence[str], environment: Mapping[str, str] | None = None) -> Finished:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        try:
            process = subprocess.Popen(command, env=environment, stdout=output, stderr=errors)
        except OSError as error:
            raise RunError(f"cannot run {command[0]}: {error.strerror}") from None
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            raise RunError(f"{shlex.join(command)} failed with status {process.returncode}:\n{errors.read()}")
        return Finished(output.read(), seconds, usage.ru_maxrss * BYTES_PER_RSS_UNIT / 1e6)


def script(name: str) -> list[str]:
    """The command that runs a script of this folder."""
    return [sys.executable, str(Path(__file__).with_name(f"{name}.py"))]


def peer_environment(threads: int) -> dict[str, str]:
    environment = {name: value for name, value in os.environ.items() if name not in SETTINGS_THAT_SLOW_THE_PEER}
    # Every batch shape has its own kernels, and oneDNN's default cache of 1,024 can be too small for an epoch.
    return environment | {"OMP_NUM_THREADS": str(threads), "ONEDNN_PRIMITIVE_CACHE_CAPACITY": "65536"}


def allocators() -> dict[str, dict[str, str]]:
    """The settings that select each allocator on this machine."""
    # By default glibc hands large blocks back to the kernel, and every step pays for their page faults again.
    never = str(2**40)
    found = {"system": {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": never}}
    for name in ("tcmalloc_minimal", "jemalloc"):
        if library := ctypes.util.find_library(name):
            found[name] = {"LD_PRELOAD": library, "MALLOC_CONF": "dirty_decay_ms:-1,muzzy_decay_ms:-1"}
    return found
