"""The commands and their options. Nothing heavy is imported here, so `--help` is instant."""

import argparse
import re
from pathlib import Path
from typing import Any, NoReturn

from rarelearn import __version__
from rarelearn.methods.registry import METHODS
from rarelearn.tables.spelling import SPELLINGS

_GOALS = (
    "f1, f2, gmean, 'recall>=0.9', 'precision>=0.5', 'alerts<=1%%', 'alerts<=100/day', "
    "threshold=0.3, cost:fn=COLUMN,fp=5,tp=5, a cost matrix such as 'cost:0,1;10,0', or costs or "
    "an F-score with a limit, as in 'f1,alerts<=100/day'"
)
_SECONDS = {"": 1, "s": 1, "h": 3600, "d": 86400, "w": 7 * 86400}
_COLUMNS: dict[str, Any] = {"action": "append", "default": [], "metavar": "COL,…"}
_METHODS: dict[str, Any] = _COLUMNS | {"metavar": "NAME,…"}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}. See {self.prog} --help.\n")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="rarelearn", description="Classify tables whose class of interest is rare."
    )
    parser.add_argument("--version", action="version", version=f"rarelearn {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for add in (_fit, _predict, _update, _evaluate, _compare, _profile, _resample, _export):
        add(
            commands.add_parser(
                add.__name__[1:], help=add.__doc__, description=add.__doc__, allow_abbrev=False
            )
        )
    return parser


def _fit(parser: argparse.ArgumentParser) -> None:
    """Fit a model, test it on rows that it never saw, and save it."""
    _labelled_data(parser, required=True)
    add = parser.add_argument
    add("--model", type=Path, required=True, metavar="FILE", help="where to save the model")
    add(
        "--method",
        **_METHODS,
        help=f"auto (default), all, or any of {', '.join(METHODS)}",
    )
    add("--goal", default="f1", help=f"what the cut-off aims at: {_GOALS}")
    add(
        "--prevalence",
        type=float,
        metavar="SHARE",
        help="the real share of positives, if DATA is a sample",
    )
    add(
        "--time-budget",
        type=float,
        metavar="SECONDS",
        help="shrink or drop methods to finish in about this time",
    )
    add(
        "--features",
        choices=["auto", "none"],
        default="auto",
        help="whether to derive columns from text, dates, codes and formulas",
    )
    add(
        "--entities",
        **_COLUMNS,
        help="columns whose past to learn from, or none (default: found, and kept if it helps)",
    )
    add(
        "--monotone",
        action="append",
        metavar="COL=1,…",
        help="columns that risk may only rise with (1), or only fall with (-1)",
    )
    _report(parser)
    _folds(parser)
    _cluster(parser)
    _reading(parser)


def _predict(parser: argparse.ArgumentParser) -> None:
    """Score rows: one line of prediction and probability for each."""
    _model_and_data(parser)
    add = parser.add_argument
    _table_output(parser)
    add("--keep", **_COLUMNS, help="columns to copy to the output, such as an id")
    add("--explain", action="store_true", help="add up to three reasons for each score")
    add(
        "--guards",
        choices=["refuse", "warn", "off"],
        help="what to do if a column that matters is unusable (default: refuse)",
    )
    add("--history", action="store_true", help="add the history that each row was scored with")
    _other_goal(parser)
    _cluster(parser)
    _reading(parser)


def _update(parser: argparse.ArgumentParser) -> None:
    """Add events, and their labels if there are any, to a saved model's history."""
    _model_and_data(parser)
    _fitted_target(parser)
    _reading(parser)


def _evaluate(parser: argparse.ArgumentParser) -> None:
    """Test a saved model on new rows; or, if they have no labels, look for drift."""
    _model_and_data(parser)
    _fitted_target(parser)
    add = parser.add_argument
    add("--by", metavar="COL", help="split by a column, or by hour, day, week, month or year")
    add("--as-of", metavar="TIME", help="when the labels were collected (default: the last row)")
    _other_goal(parser)
    _row_roles(parser)
    _report(parser)
    _reading(parser)


def _compare(parser: argparse.ArgumentParser) -> None:
    """Cross-validate methods side by side, on one table or each table in a folder."""
    _labelled_data(parser)
    add = parser.add_argument
    add(
        "--method",
        "--methods",
        **_METHODS,
        help="default: published methods and baselines",
    )
    add(
        "--metric",
        default="average_precision",
        help="what to rank by, such as g_mean, f1 or roc_auc",
    )
    add(
        "-o",
        "--output",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help=".csv, .md or .tex; repeatable",
    )
    add(
        "--journal",
        type=Path,
        metavar="FILE",
        help="records finished trials (default: in the user's cache)",
    )
    _report(parser)
    _folds(parser).add_argument(
        "--repeats", type=int, default=1, metavar="N", help="reshuffles of the folds"
    )
    _cluster(parser)
    _reading(parser)


def _profile(parser: argparse.ArgumentParser) -> None:
    """Describe the rare class, and look for ids, repeats and leaks."""
    _labelled_data(parser)
    _groups(parser)
    _time_and_precautions(parser)
    _report(parser)
    _reading(parser)


def _resample(parser: argparse.ArgumentParser) -> None:
    """Write a rebalanced table, with its synthetic rows marked."""
    _labelled_data(parser, has_positive=False)
    add = parser.add_argument
    _table_output(parser)
    add("--method", choices=["smote", "dbscan-smote"], default="smote")
    add("--ratio", type=float, help="rare rows per common row (default: balanced)")
    _seed(parser)
    _reading(parser)


def _export(parser: argparse.ArgumentParser) -> None:
    """Write a saved model as an ONNX graph."""
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="default: MODEL with .onnx"
    )


def _labelled_data(
    parser: argparse.ArgumentParser, required: bool = False, has_positive: bool = True
) -> None:
    add = parser.add_argument
    _data(parser)
    add(
        "--target",
        required=required,
        metavar="COL",
        help="the column of labels" + ("" if required else " (default: the last)"),
    )
    if has_positive:
        add("--positive", metavar="LABEL", help="the class that matters (default: the rarest)")
    add("--ignore", **_COLUMNS, help="columns to leave out")
    add("--categorical", **_COLUMNS, help="columns whose numbers are codes")
    _jobs(parser)


def _model_and_data(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL")
    _data(parser)
    _jobs(parser)


def _data(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help="a table file, or a folder or glob of them")


def _jobs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--jobs", type=int, metavar="N", help="cores to use (default: all)")


def _fitted_target(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--target", metavar="COL", help="the column of labels (default: as in fit)")


def _other_goal(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--goal", help="decide for another goal than the model was fitted with")


def _table_output(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="FILE",
        help=".csv, .tsv or .parquet (default: standard output)",
    )


def _report(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--report", type=Path, metavar="FILE.html", help="also write a self-contained page"
    )


def _seed(parser: Any) -> None:
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="default: 0")


def _groups(parser: Any) -> None:
    parser.add_argument(
        "--groups", metavar="COL", help="rows that share this column's value are related"
    )


def _time_and_precautions(parser: Any) -> None:
    parser.add_argument("--time", metavar="COL", help="test on later rows than were trained on")
    parser.add_argument(
        "--plain-folds", action="store_true", help="do not look for copies, related rows or time"
    )


def _row_roles(parser: Any) -> None:
    _groups(parser)
    parser.add_argument("--weight", metavar="COL", help="each row's weight")


def _folds(parser: argparse.ArgumentParser) -> Any:
    group = parser.add_argument_group("validation")
    group.add_argument("--cv", type=int, metavar="N", help="folds (default: 5)")
    _row_roles(group)
    _time_and_precautions(group)
    group.add_argument(
        "--gap", type=_duration, default=0, help="how late labels arrive: 30d, 12h, or a number"
    )
    _seed(group)
    return group


def _cluster(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("Dask").add_mutually_exclusive_group()
    group.add_argument(
        "--workers", type=int, metavar="N", help="start a local cluster of N processes"
    )
    group.add_argument("--scheduler", metavar="ADDRESS", help="use a running cluster")


def _reading(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reading files (only needed when a message asks)").add_argument
    add("--encoding", default="utf-8", metavar="NAME")
    add("--separator", type=lambda text: "\t" if text in ("tab", r"\t") else text, metavar="CHAR")
    add("--decimal", choices=SPELLINGS["decimal"], metavar="MARK", help="'.' or ','")
    add("--dates", choices=SPELLINGS["dates"])
    add("--header-row", type=int, metavar="N", help="counted from 1; 0 if there is no header")
    add("--sheet", metavar="NAME")


def _duration(text: str) -> float:
    match = re.fullmatch(r"(\d+\.?\d*) *([shdw]?)", text.strip().lower())
    if not match:
        raise argparse.ArgumentTypeError(f"{text!r} is not a duration such as 30d or 12h")
    return float(match[1]) * _SECONDS[match[2]]
