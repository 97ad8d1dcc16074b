"""Reading a few of a table's rows for each sample, with gradients that are several times as fast on a CPU as torch's own."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

# NumPy sorts numbers of 16 bits by radix.
MAX_ROWS = np.iinfo(np.uint16).max


class _Uses:
    """The cells of a matrix of indices that count, as a sparse matrix with a row for each sample."""

    def __init__(self, indices: Tensor, counts: NDArray[np.bool_], weights: Tensor | None = None) -> None:
        self.rows = indices.numpy()[counts]
        self.lengths = counts.sum(1)
        self.weights = None if weights is None else weights.numpy()[counts]

    def times(self, table: Tensor) -> Tensor:
        return _sums(table, self.rows, self.lengths, self.weights)

    def transposed_times(self, by_sample: Tensor, table_rows: int) -> Tensor:
        order = self.rows.astype(np.uint16).argsort(kind="stable")
        samples = np.repeat(np.arange(len(self.lengths)), self.lengths)[order]
        lengths = np.bincount(self.rows, minlength=table_rows)
        return _sums(by_sample, samples, lengths, None if self.weights is None else self.weights[order])


def _sums(table: Tensor, rows: NDArray[Any], lengths: NDArray[Any], weights: NDArray[Any] | None) -> Tensor:
    """The weighted sum of each run of `rows`."""
    return nn.functional.embedding_bag(
        torch.from_numpy(rows),
        table.detach().contiguous(),
        torch.from_numpy(lengths.cumsum() - lengths),
        mode="sum",
        per_sample_weights=None if weights is None else torch.from_numpy(weights),
    )


class _RowSums(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, table: Tensor, indices: Tensor) -> Tensor:
        uses = _Uses(indices, indices.numpy() >= 0)
        context.uses = uses
        context.table_rows = len(table)
        return uses.times(table)

    @staticmethod
    @once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return context.uses.transposed_times(gradient, context.table_rows), None


class _RowProducts(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, table: Tensor, indices: Tensor, vectors: Tensor) -> Tensor:
        context.save_for_backward(table, indices, vectors)
        return (vectors @ table.T).gather(1, indices)

    @staticmethod
    @once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, Tensor]:
        table, indices, vectors = context.saved_tensors
        uses = _Uses(indices, gradient.detach().numpy() != 0, gradient.detach())
        return uses.transposed_times(vectors, len(table)), None, uses.times(table)


def _learns_on_cpu(table: Tensor) -> bool:
    is_plain = not torch.compiler.is_compiling() and not torch.is_autocast_enabled("cpu")
    is_learning = table.requires_grad and torch.is_grad_enabled()
    return is_plain and is_learning and table.is_cpu and table.dtype == torch.float32 and len(table) <= MAX_ROWS


def row_sums(table: Tensor, indices: Tensor) -> Tensor:
    """For each row of `indices`, the sum of those rows of the table. Negative indices are padding."""
    if _learns_on_cpu(table):
        sums: Tensor = _RowSums.apply(table, indices)
        return sums
    active = (indices >= 0).to(table.dtype)
    return nn.functional.embedding_bag(indices.clamp(min=0), table, mode="sum", per_sample_weights=active)


def row_products(table: Tensor, indices: Tensor, vectors: Tensor) -> Tensor:
    """The product of each of `vectors` with each row of the table that its row of `indices` names."""
    if _learns_on_cpu(table):
        products: Tensor = _RowProducts.apply(table, indices, vectors)
        return products
    return (vectors @ table.T).gather(1, indices)
