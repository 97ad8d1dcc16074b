"""Lojfer's architectures as PyTorch modules, its network files, and its games as a dataset.

Every module returns `(value, policy)` as logits. Its `encoder` names the inputs that it takes.
"""

from ._dataset import Positions
from ._deep import ResNet, Transformer
from ._files import load, save
from ._outputs import losses
from ._sparse import Sparse

__all__ = ["Positions", "ResNet", "Sparse", "Transformer", "load", "losses", "save"]
