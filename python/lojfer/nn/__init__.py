"""Lojfer's architectures as PyTorch modules, its network files, and its games as a dataset.

Every module returns `(value, policy)` as logits. Its `encoder` names the inputs that it takes.
"""

from ._dataset import Positions
from ._files import load, save
from ._resnet import ResNet
from ._sparse import Sparse
from ._transformer import Transformer

__all__ = ["Positions", "ResNet", "Sparse", "Transformer", "load", "save"]
