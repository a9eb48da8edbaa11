"""PyTorch Geometric, for the rest of the package to import from. It works round two things in version 2.8."""

import sys
from types import ModuleType
from typing import Any
from unittest.mock import patch

import torch


def _is_torch_instance(module: object, kind: Any) -> bool:
    return isinstance(getattr(module, "_orig_mod", module), kind)


# Its own form of this function imports torch's compiler, which takes longer than torch itself.
_stand_in: Any = ModuleType("torch_geometric.isinstance")
_stand_in.is_torch_instance = _is_torch_instance
sys.modules.setdefault(_stand_in.__name__, _stand_in)

# It passes two pooling classes that we never use to torch.jit.script, which torch 2.16 removed.
with patch.object(torch.jit, "script", lambda scripted: scripted, create=True):
    from torch_geometric.data import Batch, Data
    from torch_geometric.nn import MessagePassing
    from torch_geometric.utils import scatter

__all__ = ["Batch", "Data", "MessagePassing", "scatter"]
