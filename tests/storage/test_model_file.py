import copy
import json
import random
import re
import tracemalloc
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from polars.testing import assert_frame_equal
from sklearn.model_selection import KFold
from sklearn.tree import DecisionTreeClassifier
from support import CLASSIFIERS, blobs, mixed, quick, seeds

from rarelearn import InputError, RareClassifier, load, read_table, save
from rarelearn.cli.main import run
from rarelearn.storage import archive, parts
from rarelearn.storage.migrations import migrate

KEPT = Path(__file__).parent / "format_1"
FORMAT_2 = Path(__file__).parent / "format_2"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.rare"


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_a_loaded_model_is_the_fitted_one(name, path):
    X, y = mixed()
    model = quick(name).fit(X, y)
    save(model, path)
    loaded = load(path)
    assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert_array_equal(loaded.predict(X), model.predict(X))
    assert_equal(vars(loaded) | {"model_": None}, vars(model) | {"model_": None})


@pytest.mark.parametrize("name", CLASSIFIERS[1:])
def test_each_member_survives_inside_the_blend(name, path):
    X, y = mixed(90)
    save(model := RareClassifier(name, cv=2, random_state=0).fit(X, y), path)
    assert_array_equal(load(path).predict_proba(X), model.predict_proba(X))


@settings(max_examples=15)
@given(
    seeds,
    st.lists(st.text(st.characters(exclude_characters="\0")), min_size=2, max_size=4, unique=True),
    st.sampled_from(["f2", "cost:fn=x0,fp=1"]),
)
def test_any_labels_and_goal_survive(tmp_path_factory, seed, classes, goal):
    X, path = blobs(60, seed=seed)[0], tmp_path_factory.mktemp("models") / "m"
    model = RareClassifier(
        "linear", goal, KFold(2), classes[0], random_state=np.random.RandomState(0)
    )
    save(model.fit(X, np.resize(classes, 60)), path)
    assert_array_equal(load(path).predict(X), model.predict(X))
    assert load(path).estimates_ == model.estimates_
    assert_array_equal(load(path).set_goal("gmean").predict(X), model.set_goal("gmean").predict(X))


@pytest.mark.parametrize("name", json.loads((KEPT / "probabilities.json").read_text()))
def test_files_of_format_1_still_open(name):
    model, X = load(KEPT / f"{name}.rare"), read_table(KEPT / "rows.csv")
    assert_allclose(
        model.predict_proba(X),
        json.loads((KEPT / "probabilities.json").read_text())[name],
        atol=1e-5,
    )
    assert set(model.predict(X)) <= set(model.classes_)


@pytest.mark.parametrize("name", sorted(path.stem for path in FORMAT_2.glob("*.rare")))
@pytest.mark.filterwarnings("ignore")
def test_files_of_format_2_still_open(name):
    model = load(FORMAT_2 / f"{name}.rare")
    expected = json.loads((FORMAT_2 / "expected.json").read_text())[name]
    assert_allclose(model.predict_proba(expected["rows"]), expected["probabilities"], rtol=1e-4)
    assert model.predict(expected["rows"]).tolist() == expected["labels"]


def test_the_files_of_format_2_hold_every_part():
    """A new part or field needs a new format, with files of its own."""
    documents = (zipfile.Path(path, "model.json").read_text() for path in FORMAT_2.glob("*.rare"))
    assert set(parts._PARTS) <= set(re.findall(r'"(\w+)": {', "".join(documents)))


def test_format_1_reads_a_file_as_its_training_file_was_read(capsys):
    """The rows alone leave the decimal mark and the date order open, and hold 9999-12-31."""
    folder = KEPT / "spellings"
    assert run(["predict", str(folder / "file.rare"), str(folder / "rows.csv")]) == 0
    scores = pl.read_csv(capsys.readouterr().out.encode())
    assert_frame_equal(scores, pl.read_csv(folder / "scores.csv"))


def test_format_1_keeps_its_own_kinds_through_a_new_save(path):
    rows = {
        "wait": pd.to_timedelta([60, 2000, 900], "s"),
        "zip": ["53111", "50667", "1"],
        "job": [" Night", "N/A", "Night"],
        "price": ["$950", "$8,100", "$7"],
    }
    save(load(KEPT / "spellings" / "frame.rare"), path)
    expected = json.loads((KEPT / "spellings" / "frame.json").read_text())
    assert_allclose(load(path).predict_proba(pd.DataFrame(rows))[:, 1], expected, rtol=1e-5)


@given(seeds)
@settings(max_examples=150)
def test_a_damaged_document_of_format_1_is_migrated_or_refused(seed):
    with zipfile.ZipFile(KEPT / "auto.rare") as file:
        document = json.loads(file.read("model.json"))["model"]
    arrays = archive.read_archive(KEPT / "auto.rare")[1]
    corrupt_document(document, random.Random(seed))
    with suppress(InputError):
        (model,) = migrate(document, arrays, 1)["dict"]["attributes"]["dict"]["model_"].values()
        assert "Schema" in model["schema"]


def test_what_cannot_be_saved_says_what_to_use(path):
    for model, message in [
        (quick("rusboost", estimator=DecisionTreeClassifier()).fit(*blobs()), "max_depth"),
        (quick("rusboost"), "not fitted"),
        (DecisionTreeClassifier(), "skops"),
    ]:
        with pytest.raises(InputError, match=message):
            save(model, path)
    assert not path.exists()


def rewrite(path, change):
    with zipfile.ZipFile(path) as source:
        members = {name: source.read(name) for name in source.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as target:
        for name, data in members.items():
            target.writestr(name, change(data) if name == "model.json" else data)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text.replace(b'"version": 2', b'"version": 3'), "Upgrade"),
        (lambda text: text.replace(b'"scale": 2.0', b'"scale": 3.0'), "altered"),
        (lambda text: text + b" " * 200_000_000, "size limits"),
        (lambda text: b"[" * 100_000, "damaged"),
    ],
)
def test_a_changed_file_is_refused(path, change, message):
    save(quick("adaboost").fit(*blobs()), path)
    rewrite(path, change)
    with pytest.raises(InputError, match=message):
        load(path)


def test_a_file_cannot_name_code(path):
    archive.write_archive(path, {"os.system": {"command": "true"}}, [])
    with pytest.raises(InputError, match="no part of a model"):
        load(path)


def corrupt_bytes(data, rng):
    data, at = bytearray(data), rng.randrange(len(data))
    data[at : at + rng.choice([1, 1, 8, len(data)])] = rng.randbytes(rng.choice([0, 1, 1, 8]))
    return data


def corrupt_array(array, rng):
    if rng.random() < 0.6 and array.size and array.dtype.kind in "iuf":
        extremes = (
            [np.nan, np.inf, -1, 0, 3e38]
            if array.dtype.kind == "f"
            else [np.iinfo(array.dtype).max, -1, 0, 1, 100]
        )
        array = array.copy()
        array.flat[rng.randrange(array.size)] = np.array(rng.choice(extremes)).astype(array.dtype)
        return array
    return rng.choice(
        [
            array[:-1],
            array[:0],
            array[None],
            array.T,
            array[::-1],
            np.zeros(array.shape, "f2"),
            np.array(1),
        ]
    )


def corrupt_document(node, rng):
    key = rng.choice(list(node) if isinstance(node, dict) else range(len(node)))
    if isinstance(node[key], dict | list) and node[key] and rng.random() < 0.92:
        corrupt_document(node[key], rng)
    elif rng.random() < 0.2:
        del node[key]
    else:
        node[key] = rng.choice(
            [
                None,
                -1,
                0,
                3,
                10**30,
                -1.0,
                1e29,
                float("nan"),
                "x",
                "category",
                [],
                {},
                {"array": 2},
            ]
        )


@pytest.mark.filterwarnings("ignore")
def test_corrupt_files_are_refused_or_sound(path):
    """Two thirds are re-signed, so that they get past the checksum to the checks behind it."""
    X, files = read_table(KEPT / "rows.csv"), sorted(KEPT.glob("*.rare"))
    originals = {file: archive.read_archive(file) for file in files}
    for file in files:
        load(file).predict(X)
    refused = 0
    tracemalloc.start()
    for seed in range(1500):
        rng = random.Random(seed)
        file = rng.choice(files)
        content, arrays = copy.deepcopy(originals[file][0]), list(originals[file][1])
        if seed % 3 == 0:
            path.write_bytes(corrupt_bytes(file.read_bytes(), rng))
        else:
            if seed % 3 == 1:
                corrupt_document(content, rng)
            else:
                at = rng.randrange(len(arrays))
                arrays[at] = corrupt_array(arrays[at], rng)
            archive.write_archive(path, content, arrays)
        try:
            model = load(path).model_
            matrix = model.encode(X)
        except InputError:
            refused += 1
            continue
        assert_allclose(model.probabilities(matrix, 1).sum(axis=1), 1, err_msg=f"seed {seed}")
        assert len(model.labels(matrix, 1)) == len(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 700 < refused < 1500
    assert peak < 200e6
