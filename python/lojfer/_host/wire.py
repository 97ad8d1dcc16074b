"""Messages to and from the binary: a line of JSON, followed by the bytes of the arrays that it lists."""

import json
from dataclasses import dataclass, field
from io import BufferedIOBase
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray


@dataclass
class Message:
    fields: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, NDArray[Any]] = field(default_factory=dict)
    request: str = ""

    @classmethod
    def of_tensors(cls, tensors: dict[str, NDArray[np.float32]]) -> Self:
        return cls({"shapes": {name: array.shape for name, array in tensors.items()}}, tensors)

    def array(self, name: str, dtype: DTypeLike, *shape: int) -> NDArray[Any]:
        return self.arrays[name].view(dtype).reshape(shape)

    def tensors(self) -> dict[str, NDArray[np.float32]]:
        return {name: self.array(name, np.float32, *shape) for name, shape in self.fields["shapes"].items()}


def receive(stream: BufferedIOBase) -> Message | None:
    """None once the binary has gone."""
    line = stream.readline()
    if not line.endswith(b"\n"):
        return None
    header = json.loads(line)
    message = Message(header["fields"], request=header["request"])
    for name, size in header["arrays"]:
        message.arrays[name] = np.empty(size, np.uint8)
        if size and stream.readinto(message.arrays[name].data) < size:
            return None
    return message


def send(stream: BufferedIOBase, message: Message) -> None:
    sizes = [(name, array.nbytes) for name, array in message.arrays.items()]
    header = json.dumps({"request": "", "fields": message.fields, "arrays": sizes}).encode()
    stream.write(b"".join([header, b"\n", *(array.tobytes() for array in message.arrays.values())]))
    stream.flush()
