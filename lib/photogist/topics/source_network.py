"""The network that a source's tags or column define, in a form that one process can pass to another."""

import io
import zlib
from dataclasses import dataclass, field

import msgspec
import numpy as np

from photogist.topics.assignment import TopicAssigner
from photogist.topics.network import TopicNetwork


@dataclass(frozen=True)
class SourceNetwork:
    network: TopicNetwork
    assigner: TopicAssigner | None = None  # None with `topics.column`.
    values: list[str] = field(default_factory=list)  # The value of `topics.column` for each topic.

    def encode(self) -> bytes:
        """Return compressed MessagePack. Unlike a pickle, it cannot execute code when it is read from a lake."""
        return zlib.compress(msgspec.msgpack.encode(self, enc_hook=_encode_array), level=1)

    @classmethod
    def decode(cls, data: bytes) -> SourceNetwork:
        return msgspec.msgpack.decode(
            zlib.decompress(data), type=cls, dec_hook=lambda _, array_bytes: np.load(io.BytesIO(array_bytes))
        )


def _encode_array(value: np.ndarray | np.generic) -> object:
    if isinstance(value, np.generic):
        return value.item()
    buffer = io.BytesIO()
    np.save(buffer, value, allow_pickle=False)
    return buffer.getvalue()
