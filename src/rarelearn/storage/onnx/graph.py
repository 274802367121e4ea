"""A small builder, so that a graph reads like the arithmetic that it stands for."""

from typing import Any

import numpy as np

from rarelearn.runtime.errors import import_extra

onnx: Any = import_extra("onnx", "onnx", "Exporting to ONNX")
ML = "ai.onnx.ml"
_OPSETS, _IR_VERSION = {"": 18, ML: 4}, 9


class Graph:
    """Values are names. Any other operand becomes a constant."""

    def __init__(self, taken: list[str]) -> None:
        # Inner names must not meet the user's column names.
        self._prefix = "v"
        while any(name.startswith(self._prefix) for name in taken):
            self._prefix += "_"
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._inputs: list[Any] = []

    def input(self, name: str, dtype: Any, width: int) -> str:
        self._inputs.append(_declare(name, dtype, [None, width]))
        return name

    def op(self, kind: str, *operands: Any, **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in operands]
        output = f"{self._prefix}{len(self._nodes)}"
        arrays = {key: value for key, value in attributes.items() if isinstance(value, np.ndarray)}
        others = {key: value for key, value in attributes.items() if key not in arrays}
        node = onnx.helper.make_node(kind, names, [output], **others)
        for key, array in arrays.items():  # The helper would test the type of every element.
            field = {"f": "floats", "S": "strings"}.get(array.dtype.kind, "ints")
            attribute = node.attribute.add(name=key, type=field.upper())
            getattr(attribute, field).extend(array.tolist())
        self._nodes.append(node)
        return output

    def cast(self, value: str, dtype: Any) -> str:
        return self.op("Cast", value, to=onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def columns(self, matrix: str, positions: Any) -> str:
        return self.op("Gather", matrix, np.asarray(positions, dtype=np.int64), axis=1)

    def join(self, matrices: list[str]) -> str:
        return self.op("Concat", *matrices, axis=1)

    def clip(self, value: str, low: Any, high: Any) -> str:
        return self.op("Min", self.op("Max", value, np.float64(low)), np.float64(high))

    def dot(self, matrix: str, weights: Any, intercept: float = 0.0) -> str:
        """One column."""
        return self.op("Add", self.op("MatMul", matrix, weights[:, None]), float(intercept))

    def row_sums(self, matrix: str) -> str:
        return self.op("ReduceSum", matrix, np.array([1]))

    def finish(self, outputs: dict[str, tuple[str, Any, list[int | None]]]) -> Any:
        """`outputs` gives each one's value, dtype and shape."""
        helper = onnx.helper
        ends = [
            helper.make_node("Identity", [value], [name]) for name, (value, *_) in outputs.items()
        ]
        declared = [_declare(name, dtype, shape) for name, (_, dtype, shape) in outputs.items()]
        graph = helper.make_graph(
            self._nodes + ends, "rarelearn", self._inputs, declared, self._constants
        )
        opsets = [helper.make_opsetid(*pair) for pair in _OPSETS.items()]
        return helper.make_model(
            graph, producer_name="rarelearn", opset_imports=opsets, ir_version=_IR_VERSION
        )

    def _constant(self, value: Any) -> str:
        name = f"{self._prefix}c{len(self._constants)}"
        self._constants.append(tensor(value, name))
        return name


def tensor(value: Any, name: str | None = None) -> Any:
    return onnx.numpy_helper.from_array(np.asarray(value), name)


def _declare(name: str, dtype: Any, shape: list[int | None]) -> Any:
    element = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return onnx.helper.make_tensor_value_info(name, element, shape)
