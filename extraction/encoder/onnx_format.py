"""The few messages of onnx.proto that a graph needs, by their field numbers.

The onnx package writes the same, but importing it takes longer than all the rest of the model's start.
"""

import struct
from typing import Any

from numpy.typing import NDArray

MICROSOFT = "com.microsoft"
_TYPES = {"float32": 1, "uint8": 2, "int8": 3, "int64": 7}


def node(kind: str, inputs: list[str], output: str, domain: str = "", **attributes: float) -> bytes:
    named = [
        _message({1: name, 3: value, 20: 2} if isinstance(value, int) else {1: name, 2: value, 20: 1})
        for name, value in attributes.items()
    ]
    return _message({1: inputs, 2: output, 4: kind, 5: named, 7: domain})


def constant(name: str, values: NDArray[Any]) -> bytes:
    return _message({1: list(values.shape), 2: _TYPES[values.dtype.name], 8: name, 9: values.tobytes()})


def model(nodes: list[bytes], constants: list[bytes], first: str, last: str, width: int) -> bytes:
    """Its one input and its one output are floats, of any batch size and length."""
    shape = _message({1: [_message({2: "batch"}), b"", _message({1: width})]})
    kind = _message({1: _message({1: _TYPES["float32"], 2: shape})})
    ends = {11: _message({1: first, 2: kind}), 12: _message({1: last, 2: kind})}
    operators = [_message({1: "", 2: 18}), _message({1: MICROSOFT, 2: 1})]
    return _message({1: 9, 7: _message({1: nodes, 2: "graph", 5: constants, **ends}), 8: operators})


def _message(fields: dict[int, Any]) -> bytes:
    """In Protocol Buffers' wire format. A list is a repeated field, and no integer is negative."""
    parts = []
    for number, values in fields.items():
        for value in values if isinstance(values, list) else [values]:
            if isinstance(value, int):
                parts += [_varint(number << 3), _varint(value)]
            elif isinstance(value, float):
                parts += [_varint(number << 3 | 5), struct.pack("<f", value)]
            else:
                data = value.encode() if isinstance(value, str) else value
                parts += [_varint(number << 3 | 2), _varint(len(data)), data]
    return b"".join(parts)


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)
