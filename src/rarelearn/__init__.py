"""Classify tables in which the class that matters is rare."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rarelearn.auto.classifier import RareClassifier as RareClassifier
    from rarelearn.auto.transformer import Features as Features
    from rarelearn.evaluation.comparison import compare as compare
    from rarelearn.evaluation.evaluating import evaluate as evaluate
    from rarelearn.evaluation.profiling import profile as profile
    from rarelearn.evaluation.scoring import scorer as scorer
    from rarelearn.methods.adaboost import AdaBoostM1Classifier as AdaBoostM1Classifier
    from rarelearn.methods.adaboost import AdaCostClassifier as AdaCostClassifier
    from rarelearn.methods.adaboost import RUSBoostClassifier as RUSBoostClassifier
    from rarelearn.methods.adaboost import USCBoostClassifier as USCBoostClassifier
    from rarelearn.methods.dbscan_smote import DBSCANSMOTEClassifier as DBSCANSMOTEClassifier
    from rarelearn.methods.dpbcpusboost import DPBCPUSBoostClassifier as DPBCPUSBoostClassifier
    from rarelearn.methods.forest import ForestClassifier as ForestClassifier
    from rarelearn.methods.imsvm import ALSMOTESVMClassifier as ALSMOTESVMClassifier
    from rarelearn.methods.imsvm import IMSVMClassifier as IMSVMClassifier
    from rarelearn.methods.imsvm import WSVMClassifier as WSVMClassifier
    from rarelearn.methods.logistic import AdditiveClassifier as AdditiveClassifier
    from rarelearn.methods.logistic import KernelLogisticClassifier as KernelLogisticClassifier
    from rarelearn.methods.logistic import LinearClassifier as LinearClassifier
    from rarelearn.methods.multiset import MultiSetBoostClassifier as MultiSetBoostClassifier
    from rarelearn.methods.partition_knn import PartitionKNNClassifier as PartitionKNNClassifier
    from rarelearn.methods.rareboost import RareBoostClassifier as RareBoostClassifier
    from rarelearn.runtime.errors import InputError as InputError
    from rarelearn.samplers.dbscan_smote import DBSCANSMOTE as DBSCANSMOTE
    from rarelearn.samplers.smote import SMOTE as SMOTE
    from rarelearn.storage.model_file import load as load
    from rarelearn.storage.model_file import save as save
    from rarelearn.storage.onnx.export import to_onnx as to_onnx
    from rarelearn.tables.files.typed import read_table as read_table

__version__ = "0.1.0"

# Imported on first use, so that `rarelearn --help` waits for neither scikit-learn nor Numba.
_HOMES = {
    "ALSMOTESVMClassifier": "methods.imsvm",
    "AdaBoostM1Classifier": "methods.adaboost",
    "AdaCostClassifier": "methods.adaboost",
    "AdditiveClassifier": "methods.logistic",
    "DBSCANSMOTE": "samplers.dbscan_smote",
    "DBSCANSMOTEClassifier": "methods.dbscan_smote",
    "DPBCPUSBoostClassifier": "methods.dpbcpusboost",
    "Features": "auto.transformer",
    "ForestClassifier": "methods.forest",
    "IMSVMClassifier": "methods.imsvm",
    "InputError": "runtime.errors",
    "KernelLogisticClassifier": "methods.logistic",
    "LinearClassifier": "methods.logistic",
    "MultiSetBoostClassifier": "methods.multiset",
    "PartitionKNNClassifier": "methods.partition_knn",
    "RUSBoostClassifier": "methods.adaboost",
    "RareBoostClassifier": "methods.rareboost",
    "RareClassifier": "auto.classifier",
    "SMOTE": "samplers.smote",
    "USCBoostClassifier": "methods.adaboost",
    "WSVMClassifier": "methods.imsvm",
    "compare": "evaluation.comparison",
    "evaluate": "evaluation.evaluating",
    "load": "storage.model_file",
    "profile": "evaluation.profiling",
    "read_table": "tables.files.typed",
    "save": "storage.model_file",
    "scorer": "evaluation.scoring",
    "to_onnx": "storage.onnx.export",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "plots":
        return import_module("rarelearn.plots")
    if name not in _HOMES:
        raise AttributeError(f"module 'rarelearn' has no attribute {name!r}")
    return getattr(import_module(f"rarelearn.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
