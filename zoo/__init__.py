"""Word embeddings from co-occurrence counts, ranked on one leaderboard."""

import lazy_loader

__version__ = "0.3.0"

# The names in __init__.pyi load on first use, so that `--help` and queries never wait for torch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
