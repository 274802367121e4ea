"""A small builder, so that a graph reads like the arithmetic that it stands for."""

from typing import Any

import numpy as np

from rarelearn.runtime.errors import import_extra, require

onnx: Any = import_extra("onnx", "onnx", "Exporting to ONNX")
ML, RUNTIME = "ai.onnx.ml", "com.microsoft"
_OPSETS, _IR_VERSION = {"": 18, ML: 5}, 10
# Numbers become Python objects this many at a time, which stay in cache.
_CHUNK = 8192
# Protocol Buffers' limit on one message.
_MAX_BYTES = 2**31 - 1


class Graph:
    """Values are names. Any other operand becomes a constant."""

    def __init__(self, taken: list[str]) -> None:
        # Inner names must not meet the user's column names.
        self._prefix = "v"
        while any(name.startswith(self._prefix) for name in taken):
            self._prefix += "_"
        # Filled in place: the helpers that assemble a model copy every node at each level.
        opsets = [onnx.helper.make_opsetid(*pair) for pair in _OPSETS.items()]
        self._model = onnx.ModelProto(
            producer_name="rarelearn", opset_import=opsets, ir_version=_IR_VERSION
        )
        self._graph = self._model.graph
        self._graph.name = "rarelearn"

    def input(self, name: str, dtype: Any, width: int) -> str:
        self._graph.input.append(_declare(name, dtype, [None, width]))
        return name

    def op(self, kind: str, *operands: Any, **attributes: Any) -> str:
        """An attribute that is an array must hold integers."""
        names = [value if isinstance(value, str) else self._constant(value) for value in operands]
        output = f"{self._prefix}{len(self._graph.node)}"
        arrays = {key: value for key, value in attributes.items() if isinstance(value, np.ndarray)}
        others = {key: value for key, value in attributes.items() if key not in arrays}
        self._graph.node.append(onnx.helper.make_node(kind, names, [output], **others))
        if others.get("domain") == RUNTIME and len(self._model.opset_import) == len(_OPSETS):
            self._model.opset_import.append(onnx.helper.make_opsetid(RUNTIME, 1))
        for key, array in arrays.items():  # The helper would test the type of every element.
            attribute = self._graph.node[-1].attribute.add(name=key, type="INTS")
            for start in range(0, len(array), _CHUNK):
                attribute.ints.extend(array[start : start + _CHUNK].tolist())
        return output

    def cast(self, value: str, dtype: Any) -> str:
        return self.op("Cast", value, to=onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def columns(self, matrix: str, positions: Any) -> str:
        return self.op("Gather", matrix, np.asarray(positions, dtype=np.int64), axis=1)

    def join(self, matrices: list[str]) -> str:
        return self.op("Concat", *matrices, axis=1)

    def clip(self, value: str, low: Any, high: Any) -> str:
        return self.op(
            "Min", self.op("Max", value, np.asarray(low, float)), np.asarray(high, float)
        )

    def dot(self, matrix: str, weights: Any, intercept: float = 0.0) -> str:
        """One column."""
        return self.op("Add", self.op("MatMul", matrix, weights[:, None]), float(intercept))

    def position(self, value: str, keys: Any) -> str:
        """Among the keys, which are numbers; or -1."""
        tables = {
            "keys_tensor": keys,
            "values_tensor": np.arange(len(keys)),
            "default_tensor": [-1],
        }
        return self.op(
            "LabelEncoder",
            value,
            domain=ML,
            **{name: tensor(table) for name, table in tables.items()},
        )

    def gap_if_negative(self, codes: str) -> str:
        return self.op("Where", self.op("Less", codes, 0), np.nan, self.cast(codes, np.float64))

    def row_sums(self, matrix: str) -> str:
        return self.op("ReduceSum", matrix, np.array([1]))

    def finish(self, outputs: dict[str, tuple[str, Any, list[int | None]]]) -> Any:
        """`outputs` gives each one's value, dtype and shape."""
        for name, (value, dtype, shape) in outputs.items():
            self._graph.node.append(onnx.helper.make_node("Identity", [value], [name]))
            self._graph.output.append(_declare(name, dtype, shape))
        # Part by part, as a message past the limit cannot even be measured.
        n_bytes = sum(part.ByteSize() + 8 for part in (*self._graph.node, *self._graph.initializer))
        require(
            n_bytes < _MAX_BYTES,
            f"This model would take {n_bytes / 1e9:.1f} GB, and an ONNX file holds 2. Refit "
            'it with fewer trees, or with methods="rareboost".',
        )
        return self._model

    def _constant(self, value: Any) -> str:
        name = f"{self._prefix}c{len(self._graph.initializer)}"
        self._graph.initializer.append(tensor(value, name))
        return name


def tensor(value: Any, name: str | None = None) -> Any:
    return onnx.numpy_helper.from_array(np.asarray(value), name)


def _declare(name: str, dtype: Any, shape: list[int | None]) -> Any:
    element = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return onnx.helper.make_tensor_value_info(name, element, shape)
