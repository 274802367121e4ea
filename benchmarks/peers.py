"""The boosters that we measure against, at their defaults."""

from typing import Any

from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from xgboost import XGBClassifier


def lightgbm(**settings: Any) -> LGBMClassifier:
    # Without the penalty, LightGBM diverges on very rare classes.
    return LGBMClassifier(reg_lambda=10, verbose=-1, **settings)


def balanced_lightgbm(rare_share: float) -> LGBMClassifier:
    return lightgbm(neg_bagging_fraction=min(1, rare_share / (1 - rare_share)), bagging_freq=1)


def xgboost(**settings: Any) -> XGBClassifier:
    return XGBClassifier(enable_categorical=True, **settings)


def catboost(**settings: Any) -> CatBoostClassifier:
    return CatBoostClassifier(verbose=0, allow_writing_files=False, **settings)
