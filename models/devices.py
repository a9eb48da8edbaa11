"""Choosing between the CPU and CUDA."""

import ctypes
import logging
import sys
import warnings
from functools import cache
from pathlib import Path

from graphkb import cores
from graphkb.errors import InputError

log = logging.getLogger(__name__)
_MOST_READERS = 16
_NO_GPU = "No CUDA device is available."


def choose_device(wanted: str = "auto") -> str:
    if wanted not in ("auto", "cpu", "cuda"):
        raise InputError(f"There is no device '{wanted}'. Choose auto, cpu or cuda.")
    if wanted == "cpu":
        return "cpu"
    if not (obstacle := _obstacle_to_cuda()):
        return "cuda"
    if wanted == "cuda":
        raise InputError(f"{obstacle} Use --device cpu, or check the NVIDIA driver.")
    if obstacle != _NO_GPU:
        _say_once(f"{obstacle} The CPU is used instead.")
    return "cpu"


def describe(device: str) -> str:
    if device == "cpu":
        return "the CPU"
    import torch

    return f"CUDA ({torch.cuda.get_device_name()}), in half precision"


def readers_for(device: str) -> int:
    """How many segments of a video to decode at once. On a CPU, the model needs the cores."""
    return 1 if device == "cpu" else min(cores.granted(), _MOST_READERS)


def fit_torch_threads() -> None:
    """Left to itself, PyTorch starts a thread for each core of the machine."""
    import torch

    torch.set_num_threads(min(torch.get_num_threads(), cores.granted()))


def _obstacle_to_cuda() -> str | None:
    """Why PyTorch cannot run on a GPU here, or None if it can."""
    try:  # Without a driver, skip the seconds that importing torch takes.
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return "There is an NVIDIA GPU, but no CUDA driver." if Path("/dev/nvidia0").exists() else _NO_GPU
    import torch

    build = f"PyTorch {torch.__version__}"
    if not torch.version.cuda:
        return f"{build} was built without CUDA."
    with warnings.catch_warnings(record=True, action="always") as caught:
        if not torch.cuda.is_available():  # only its warning tells of a driver that is old or broken
            return f"{build} cannot use the GPU: {_gist(caught[0].message)}" if caught else _NO_GPU
        try:  # `is_available` only counts the GPUs, and says nothing of whether this build has code for them
            torch.ones(1, device="cuda").add(1).item()
        except RuntimeError as error:
            built_for = " ".join(torch.cuda.get_arch_list())
            return f"{build}, which is built for {built_for}, cannot use the GPU: {_gist(error)}"
    return None


def _gist(problem: object) -> str:
    return str(problem).strip().partition("\n")[0].partition(". ")[0].rstrip(".") + "."


@cache
def _say_once(message: str) -> None:
    log.warning("%s", message)
