"""Many text columns, which every booster here handles natively."""

from benchmarks import peers
from benchmarks.generated import text_table
from benchmarks.large import measure, time_to_match
from benchmarks.measure import print_table
from benchmarks.tables import Tables
from rarelearn import RareBoostClassifier

SIZES = [10, 10, 30, 30, 100, 100, 300, 300, 1000, 1000, 20, 50, 200, 500, 15]


def run(tables: Tables) -> None:
    rows = []
    for n_rows in (30_000, 300_000):
        for rare_share in (0.02, 0.1):
            X, y = text_table(n_rows * 4 // 3, SIZES, rare_share)
            split = X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:]
            got = {
                "LightGBM": measure(peers.lightgbm(), *split),
                "XGBoost": measure(peers.xgboost(), *split),
            }
            ours = measure(RareBoostClassifier(random_state=0), *split)
            row = {"rows": f"{n_rows:,}", "rare": f"{rare_share:.0%}", "RareBoost AP": ours.ap}
            row |= {f"{name} AP": result.ap for name, result in got.items()}
            rows.append(row | time_to_match(got, split))
    print_table("Text columns: AP at the defaults, and times faster to equal AP", rows)
