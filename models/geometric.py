"""PyTorch Geometric, for the rest of the package to import from.

At import, version 2.8 passes two pooling classes that we never use to torch.jit.script, which torch 2.16 removed.
"""

from unittest.mock import patch

import torch

with patch.object(torch.jit, "script", lambda scripted: scripted, create=True):
    from torch_geometric.nn import MessagePassing
    from torch_geometric.utils import scatter

__all__ = ["MessagePassing", "scatter"]
