"""Arrays to and from PyTorch, which does not know NumPy's bfloat16. Import it only when needed."""

from typing import Any

import numpy as np
import torch

from .clarion import DTYPES, Array


def to_torch(array: Array) -> Any:
    """A tensor that shares the array's memory."""
    if array.dtype == DTYPES["bf16"]:
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def from_torch(tensor: Any) -> Array:
    tensor = tensor.detach().resolve_conj().resolve_neg()
    if tensor.dtype == torch.bfloat16:
        return np.asarray(tensor.view(torch.int16).numpy()).view(DTYPES["bf16"])
    return np.asarray(tensor.numpy())
