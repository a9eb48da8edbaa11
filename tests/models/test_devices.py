import ctypes
import warnings

import pytest
import torch

from graphkb.errors import InputError
from graphkb.models import backends, devices


def old_driver():
    warnings.warn(
        "CUDA initialization: The NVIDIA driver on your system is too old (found version 12020). Update it.",
        stacklevel=1,
    )
    return False


def no_kernel(*_, **__):
    raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nAdvice on debugging")


@pytest.mark.parametrize(("is_available", "cause"), [(old_driver, "is too old"), (lambda: True, "no kernel image")])
def test_a_gpu_that_torch_cannot_use_is_passed_over_with_the_reason(monkeypatch, caplog, is_available, cause):
    monkeypatch.setattr(ctypes, "CDLL", lambda _: None)
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    monkeypatch.setattr(torch.cuda, "is_available", is_available)
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75"])
    monkeypatch.setattr(torch, "ones", no_kernel)
    assert devices.choose_device() == "cpu" and cause in caplog.text
    with pytest.raises(InputError, match=cause):
        devices.choose_device("cuda")


def test_only_the_networks_own_code_makes_it_compile_again():
    code = {path.relative_to(backends._CODE).as_posix() for path in backends.network_code()}
    assert {"scene_network.py", "detector/decode.py", "detector/backbones.py", "relations/bgnn.py"} <= code
    assert not [name for name in code if name.startswith(("training/", "evaluation/", "vqa/"))]
