"""Choosing between the CPU and CUDA."""

import ctypes
import os
import sys

from graphkb.errors import InputError

_MOST_READERS = 16


def choose_device(wanted: str = "auto") -> str:
    if wanted not in ("auto", "cpu", "cuda"):
        raise InputError(f"There is no device '{wanted}'. Choose auto, cpu or cuda.")
    if wanted != "cpu" and _has_cuda():
        return "cuda"
    if wanted == "cuda":
        raise InputError("No CUDA device is available. Use --device cpu, or check the NVIDIA driver.")
    return "cpu"


def describe(device: str) -> str:
    if device == "cpu":
        return "the CPU"
    import torch

    return f"CUDA ({torch.cuda.get_device_name()}), in half precision"


def readers_for(device: str) -> int:
    """How many segments of a video to decode at once. On a CPU, the model needs the cores."""
    if device == "cpu":
        return 1
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return min(cores, _MOST_READERS)


def _has_cuda() -> bool:
    try:  # Without a driver, skip the seconds that importing torch takes.
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    import torch

    return torch.cuda.is_available()
