from argparse import Namespace

from rarelearn.cli.paths import check_outputs
from rarelearn.runtime.output import atomic_output
from rarelearn.storage.model_file import read_model
from rarelearn.storage.onnx.export import to_onnx


def run(arguments: Namespace) -> None:
    output = arguments.output or arguments.model.with_suffix(".onnx")
    check_outputs([output], [arguments.model])
    graph = to_onnx(read_model(arguments.model).model)
    with atomic_output(output) as stream:
        stream.write(graph.SerializeToString())
    print(f"Wrote {output}.")
