"""The Python side of a run: a server through which the `lojfer` binary calls the user's code.

The binary keeps self-play, the window, the sample reuse, the ratings and the files. Start reading at `session.py`.
"""

from .server import Server

__all__ = ["Server"]
