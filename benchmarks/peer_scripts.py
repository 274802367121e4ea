"""What a user would write in place of each command. Arguments: the CSV, then a CatBoost model."""

_READ = """
import sys, pandas as pd
X = pd.read_csv(sys.argv[1]); y = X.pop("y"); text = list(X.select_dtypes(exclude="number"))
"""
_NUMBERS = "X = pd.get_dummies(X, dtype=float)\n"
_LOAD = "import catboost; model = catboost.CatBoostClassifier().load_model(sys.argv[2])\n"

SCRIPTS = {
    "fit": _READ
    + """
import catboost
model = catboost.CatBoostClassifier(verbose=0, allow_writing_files=False, cat_features=text)
model.fit(X, y).save_model(sys.argv[2] + ".new")
""",
    "predict": _READ + _LOAD + "pd.DataFrame(model.predict_proba(X)).to_csv(sys.stdout)",
    "evaluate": _READ
    + _LOAD
    + """
from sklearn import metrics
chances = model.predict_proba(X)
print(metrics.classification_report(y, chances.argmax(axis=1)))
print(metrics.average_precision_score(y == 1, chances[:, 1]))
print(metrics.roc_auc_score(y == 1, chances[:, 1]))
""",
    "compare": _READ
    + _NUMBERS
    + """
from imblearn.ensemble import RUSBoostClassifier
from sklearn.ensemble import AdaBoostClassifier
from sklearn.model_selection import cross_validate
for model in AdaBoostClassifier(n_estimators=15), RUSBoostClassifier(n_estimators=15):
    print(cross_validate(model, X, y, n_jobs=-1))
""",
    "profile": _READ
    + "print(y.value_counts(), X.duplicated().sum(), X.nunique())\n"
    + _NUMBERS
    + """
from sklearn.cluster import DBSCAN
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import scale
points = scale(X); rare = points[y == y.value_counts().idxmin()][:2000]
print(NearestNeighbors(n_jobs=-1).fit(points).kneighbors(rare[:1000], 6))
print(DBSCAN().fit_predict(rare))
""",
    "resample": _READ
    + """
from imblearn.over_sampling import SMOTE, SMOTENC
X, y = (SMOTENC(text) if text else SMOTE()).fit_resample(X, y)
X.assign(y=y).to_csv(sys.stdout)
""",
    "export": "import sys\n" + _LOAD + "model.save_model(sys.argv[2] + '.onnx', format='onnx')",
}
