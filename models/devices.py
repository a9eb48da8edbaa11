"""Choosing between the CPU and CUDA."""

import ctypes
import sys

from graphkb.errors import InputError


def choose_device(wanted: str = "auto") -> str:
    if wanted not in ("auto", "cpu", "cuda"):
        raise InputError(f"There is no device '{wanted}'. Choose auto, cpu or cuda.")
    if wanted != "cpu" and _has_cuda():
        return "cuda"
    if wanted == "cuda":
        raise InputError("No CUDA device is available. Use --device cpu, or check the NVIDIA driver.")
    return "cpu"


def _has_cuda() -> bool:
    try:  # Without a driver, skip the seconds that importing torch takes.
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    import torch

    return torch.cuda.is_available()
