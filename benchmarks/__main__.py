"""Run benchmark suites, and print their results as Markdown tables."""

import argparse
import compileall
import warnings
from importlib import import_module
from pathlib import Path

SUITES = {
    "large": "RareBoost, multi-set boosting and RareClassifier on the large tables",
    "small": "RareClassifier beside CatBoost, on the small and the multiclass tables",
    "field": "tables with text, codes and dates, beside CatBoost and skrub",
    "watching": "limits on alerts, explanations, monotone columns, guards and drift",
    "events": "history on tables of events, and scoring one event at a time",
    "race": "RareBoost against LightGBM and XGBoost, each at its quickest size and rate",
    "serving": "the default model's speed of scoring beside CatBoost, and its size in ONNX",
    "sharing": "the default n_jobs against one thread, on a busy machine",
    "accuracy": "every method's G-mean and F1 on the paper tables",
    "methods": "the published methods' speed beside scikit-learn and imbalanced-learn",
    "scale": "each method's memory on a million rows, and its time against a tenth of them",
    "sampling": "what bounding a step by a sample costs in accuracy",
    "ablations": "a published method as a member, and DBSCAN-SMOTE's count of neighbours",
    "honesty": "simulations of what the model says about itself: leaks, floors and intervals",
    "planning": "what the Plan costs, and what it finds in the public tables",
    "papers": "each publication's own experiment",
    "matrix": "every estimator, sampler and command on shapes that nothing was tuned to",
    "workflow": "the matrix for text, events, explanations and watching",
    "commands": "start-up, one-row prediction, file scaling and parallel comparison",
    "cluster": "training on a local Dask cluster",
}


def main() -> None:
    listed = "\n".join(f"  {name:10} {purpose}" for name, purpose in SUITES.items())
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=listed, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("suites", nargs="+", choices=SUITES, metavar="SUITE")
    parser.add_argument("--data", type=Path, help="the folder of tables; see docs/benchmarks.md")
    parser.add_argument("--only", nargs="*", default=[], help="names of tables, shapes or parts")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    from benchmarks.tables import Tables

    # As an installer does, and has done for the peers. Otherwise each command might parse us anew.
    compileall.compile_dir(Path(import_module("rarelearn").__file__).parent, quiet=1)

    for suite in arguments.suites:
        import_module(f"benchmarks.{suite}").run(Tables(arguments.data, arguments.only))


if __name__ == "__main__":
    main()
