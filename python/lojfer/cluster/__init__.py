"""Self-play, matches and sweeps on a Ray cluster. docs/cluster.md explains them.

Call `ray.init` first, or give an `address`. Every node needs this package; none needs a shared file system.
"""

try:
    import ray  # noqa: F401
except ImportError as error:
    raise ImportError("a cluster needs Ray: pip install 'lojfer[ray]'") from error

from ._matches import match
from ._selfplay import train
from ._sweeps import sweep

__all__ = ["match", "sweep", "train"]
