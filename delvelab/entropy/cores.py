"""Getting the most from a CPU: a batch on each core, multiplied by NumPy's BLAS.

Whole batches keep the cores busier than shares of each operation do, and NumPy's BLAS outruns
torch's on AMD processors. The two libraries' threads would fight, so neither starts any.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from threadpoolctl import threadpool_limits
from torch import Tensor, nn

# Past this, threads wait for the interpreter's lock, and torch's own threads do better.
MOST_CORES = 16


@contextmanager
def map_over_cores(network: Any, batches: int) -> Iterator[Callable[..., Iterator[Any]]]:
    """Yield a `map` for a function that runs this network on so many batches."""
    cores = torch.get_num_threads()
    rope = str(getattr(network.config.get_text_config(), "rope_parameters", ""))
    keeps_state = "dynamic" in rope or "longrope" in rope
    is_plain = network.device.type == "cpu" and network.dtype == torch.float32
    if keeps_state or not is_plain or cores > min(batches, MOST_CORES):
        yield map
        return
    layers = [layer for layer in network.modules() if type(layer) is nn.Linear]
    pool = ThreadPoolExecutor(cores)
    with threadpool_limits(1, "blas"):
        try:
            torch.set_num_threads(1)
            for layer in layers:
                layer.forward = partial(_linear, layer)  # type: ignore[method-assign]
            yield pool.map
        finally:
            pool.shutdown(cancel_futures=True)
            torch.set_num_threads(cores)
            for layer in layers:
                vars(layer).pop("forward", None)


def _linear(layer: nn.Linear, inputs: Tensor) -> Tensor:
    rows = inputs.reshape(-1, layer.in_features).numpy()
    product = torch.from_numpy(rows @ layer.weight.detach().numpy().T)
    product = product.view(*inputs.shape[:-1], layer.out_features)
    return product if layer.bias is None else product.add_(layer.bias)
