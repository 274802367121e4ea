"""Every method by name. This drives `--method`, `compare`, the model file and the common tests."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rarelearn.runtime.errors import check_choice

if TYPE_CHECKING:
    from rarelearn.methods.base import Method

# Name: module in this package, class, and the settings that the name implies. Modules are
# imported on use, so that listing the names is instant.
METHODS: dict[str, tuple[str, str, dict[str, Any]]] = {
    "rareboost": ("rareboost", "RareBoostClassifier", {}),
    "multiset": ("multiset", "MultiSetBoostClassifier", {}),
    "dpbcpusboost": ("dpbcpusboost", "DPBCPUSBoostClassifier", {}),
    "pknn": ("partition_knn", "PartitionKNNClassifier", {}),
    "pknn-random": ("partition_knn", "PartitionKNNClassifier", {"partition": "random"}),
    "pknn-hierarchical": ("partition_knn", "PartitionKNNClassifier", {"partition": "hierarchical"}),
    "pknn-smote": ("partition_knn", "PartitionKNNClassifier", {"smote": True}),
    "imsvm": ("imsvm", "IMSVMClassifier", {}),
    "wsvm": ("imsvm", "WSVMClassifier", {}),
    "alsmote-svm": ("imsvm", "ALSMOTESVMClassifier", {}),
    "dbscan-smote": ("dbscan_smote", "DBSCANSMOTEClassifier", {}),
    "adaboost": ("adaboost", "AdaBoostM1Classifier", {}),
    "adacost": ("adaboost", "AdaCostClassifier", {}),
    "rusboost": ("adaboost", "RUSBoostClassifier", {}),
    "uscboost": ("adaboost", "USCBoostClassifier", {}),
    "forest": ("forest", "ForestClassifier", {}),
    "kernel": ("logistic", "KernelLogisticClassifier", {}),
    "additive": ("logistic", "AdditiveClassifier", {}),
    "linear": ("logistic", "LinearClassifier", {}),
}


def make_method(name: str, **settings: Any) -> "Method":
    check_choice("method", name, METHODS)
    module, class_name, implied = METHODS[name]
    return getattr(import_module(f"rarelearn.methods.{module}"), class_name)(**implied | settings)
