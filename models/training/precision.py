"""bfloat16 for training, where the hardware has it."""

import torch


def mixed_precision(device: torch.device) -> torch.autocast:
    # A processor without the instructions would emulate them, which is slower than float32.
    is_native = device.type == "cuda" or bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.autocast(device.type, torch.bfloat16, enabled=is_native)
