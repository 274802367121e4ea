"""What the Plan finds from values, and what it leaves alone."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from support import logistic_rows, quick, seeds

from rarelearn import InputError, RareClassifier, load, read_table, save
from rarelearn.planning.planner import Controls, make_plan
from rarelearn.planning.roles import Roles
from rarelearn.planning.segments import Cloud
from rarelearn.planning.training import read_training

N = 3000
START = pd.Timestamp("2022-01-01")


def plain(seed=0):
    X, y, _ = logistic_rows(N, -3.5, seed)
    return pd.DataFrame(X.round(4)).add_prefix("x"), y


def planned(X, y, ignore=None):
    return make_plan(read_training(X, y, Roles(), None, ignore, 1), Controls())


def plan(X, y, ignore=None):
    return planned(X, y, ignore).plan


def people(n_people=500, size=6, noise=0.2):
    X, y = plain()
    who = np.repeat(np.arange(n_people), size)
    X = X.iloc[who].reset_index(drop=True)
    return X + np.random.default_rng(1).normal(0, noise, X.shape), y[who], who


@settings(max_examples=25)
@given(seeds, st.sampled_from([40, 300, 3000]), st.sampled_from([0, 1, 4]), st.booleans())
def test_ordinary_tables_lose_nothing_whatever_their_columns_are_called(
    seed, n_rows, decimals, by_label
):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "customer_num_late": rng.poisson(3, n_rows),
            "ref_price": rng.lognormal(9, 1, n_rows).round(decimals),
            "index": rng.normal(size=n_rows).round(decimals),
            "zip_code": rng.choice([f"z{n}" for n in range(40)], n_rows),
            "device_id": rng.integers(4, size=n_rows),
            "day": rng.integers(365, size=n_rows),
        }
    )
    risk = X["index"] + 2 * (X["zip_code"] < "z2") + rng.logistic(size=n_rows)
    y = (risk > risk.quantile(0.85)).to_numpy()
    order = np.argsort(y if by_label else X["ref_price"], kind="stable")
    found = plan(X.iloc[order], y[order])
    assert (found.left_out, found.n_dropped, found.group_column, found.time_column) == (
        (),
        0,
        "",
        "",
    )


@pytest.mark.parametrize(
    "ids",
    [
        np.arange(N),
        np.random.default_rng(0).choice(5 * N, N, replace=False),
        np.char.add("r", np.arange(N).astype(str)),
    ],
    ids=["counter", "sampled and shuffled", "text"],
)
def test_ids_are_left_out_but_may_still_be_given(ids, tmp_path):
    X, y = plain()
    whole = X.assign(v=ids)[["x0", "v", "x1"]]
    save(quick("auto").fit(whole, y), tmp_path / "m")
    model = load(tmp_path / "m")
    assert "Left out 'v' as an id" in str(model.plan_)
    assert model.feature_names_in_.tolist() == ["x0", "v", "x1"]
    assert_array_equal(model.predict_proba(whole), model.predict_proba(whole.drop(columns="v")))
    assert (model.feature_importances_ > 0).tolist() == [True, False, True]
    assert model.explain(whole[:5]).any(axis=0).tolist() == [True, False, True]
    assert quick("auto", categorical="v").fit(whole, y).plan_.left_out == ()


def test_an_array_keeps_its_width():
    X, y = plain()
    whole = np.c_[np.arange(N), X]
    model = quick("auto", ignore=[2]).fit(whole, y)
    expected = quick("auto").fit(whole[:, [1, 3, 4]], y).predict_proba(whole[:, [1, 3, 4]])
    assert_array_equal(model.predict_proba(whole), expected)


def test_an_ignored_column_is_never_refused():
    X, y = plain()
    rough = X.assign(a=np.inf, b=[[1]] * N, c=[f"{n}.5" for n in range(N - 1)] + ["lots"])
    model = quick("auto", ignore=["a", "b", "c"]).fit(rough, y)
    assert_array_equal(model.predict_proba(rough), quick("auto").fit(X, y).predict_proba(X))


@pytest.mark.parametrize("ignore", [None, "k"])
@pytest.mark.parametrize(
    "spell",
    [np.asarray, lambda who: who * 7919 % 99991, lambda who: who.astype(str).astype(object) + "x"],
)
def test_the_entity_is_found_beside_an_unrelated_id(spell, ignore):
    X, y, who = people()
    found = plan(X.assign(employee_id=np.arange(N) % 41, k=spell(who)), y, ignore)
    assert (found.group_column, found.left_out) == ("k", ("k",))


def test_few_people_of_many_rows_and_people_whose_rows_are_unalike():
    for X, y, who in (people(100, 30), people(noise=5)):
        assert plan(X.assign(k=who), y).group_column == "k"


@settings(max_examples=5)
@given(seeds)
def test_the_entity_is_found_though_some_rows_bear_anothers_id(seed):
    X, y, who = people(noise=0.05)
    rng = np.random.default_rng(seed)
    for label in (0, 1):  # Within a class, as a sampler copies them.
        wrong = np.flatnonzero((y == label) & (rng.random(N) < 0.2))
        who[wrong] = rng.permutation(who[wrong])
    y = y * (rng.random(N) < 0.7)  # Labels alone no longer give it away.
    assert plan(X.assign(k=who), y).group_column == "k"


def test_an_amount_that_ties_rows_stays_a_feature():
    X, y, who = people()
    found = plan(X.assign(income=np.exp(plain()[0]["x0"].to_numpy())[who]), y)
    assert (found.group_column, found.left_out) == ("income", ())


def test_a_strong_category_is_no_entity():
    X, _ = plain()
    rng = np.random.default_rng(0)
    shop = rng.integers(150, size=N)
    found = plan(
        X.assign(shop=[f"s{n}" for n in shop]), rng.random(N) < np.where(shop < 8, 0.6, 0.01)
    )
    assert (found.group_column, found.left_out) == ("", ())


def test_real_repeats_stay_even_beside_copies():
    X, y = plain()
    is_probe = (y == 1) & (np.arange(N) % 2 == 0)
    X.loc[is_probe] = 1.0
    assert len(plan(X, y).findings) == 1
    rows = np.r_[:N, np.tile(np.flatnonzero(y), 2)]
    kept = rows[planned(X.iloc[rows], y[rows]).rows]
    assert np.bincount(y[kept]).tolist() == np.bincount(y).tolist()


def test_rows_that_even_out_coarse_classes_are_dropped():
    X, y = plain()
    X = X.round().astype(int)
    y[-1] = 0
    assert_array_equal(planned(*quick("SMOTE").fit_resample(X, y)).data.y, y)


@settings(max_examples=20)
@given(seeds, st.integers(4, 12), st.sampled_from([4, 15]))
def test_rows_between_two_others_and_only_those_are_found(seed, n_columns, decimals):
    rng = np.random.default_rng(seed)
    real, steps = rng.normal(size=(40, n_columns)), rng.uniform(0.2, 0.8, (20, 1))
    cloud = Cloud(np.r_[real, real[:20] + steps * (real[20:] - real[:20])].round(decimals), 1)
    found = cloud.between(np.arange(60), np.arange(60), 59, 3.0)
    assert found[:40].sum() <= 1
    assert found[40:].mean() >= 0.8


DAYS = np.sort(np.random.default_rng(0).integers(700, size=N))
DATES = pd.Series(START + pd.to_timedelta(DAYS, "D"))


@pytest.mark.parametrize(
    "time",
    [
        DAYS,
        DAYS[::-1] * 0.25,
        np.random.default_rng(1).permutation(DAYS) * 86400 + 1.6e9,
        DATES.mask(DATES.index % 20 == 0),
    ],
    ids=["sorted", "falling", "shuffled epoch", "dates with gaps"],
)
def test_a_time_under_any_name_wins_over_groups(time):
    X, y, who = people()
    rows = np.random.default_rng(0).permutation(N)
    model = quick("auto", cv=None).fit(
        X.iloc[rows].assign(k=who[rows], v=np.asarray(time)), y[rows]
    )
    assert (model.plan_.time_column, model.plan_.group_column, model.plan_.n_dropped) == (
        "v",
        "",
        0,
    )
    assert model.model_.evidence.is_forward


def test_people_who_never_return_are_tested_together_beside_a_time():
    X, y, who = people()
    rows = np.random.default_rng(0).permutation(N)
    found = plan(X.assign(k=who, v=DATES).iloc[rows], y[rows])
    assert (found.time_column, found.group_column) == ("v", "k")


def test_of_several_dates_the_events_is_chosen():
    X, y = plain()
    rng = np.random.default_rng(1)

    def days(most):
        return pd.to_timedelta(rng.integers(most, size=N), "D")

    dates = X.assign(a=START - days(25_000), b=DATES - days(400), c=DATES, d=DATES + days(2000))
    assert plan(dates.sample(frac=1, random_state=0), y).time_column == "c"
    assert plan(dates[["x0", "a"]], y).time_column == ""


def test_a_counter_is_the_time_only_if_the_table_turns_along_it():
    X, y = plain()
    assert plan(X.assign(v=np.arange(N)), y).time_column == ""
    X["x0"] *= np.where(np.arange(N) < N / 2, 1, -1)
    found = plan(X[["x0", "x2"]].assign(v=np.arange(N)), y)
    assert (found.time_column, found.left_out) == ("v", ("v",))
    assert "Recent rows were given more weight" in str(found)


@pytest.mark.parametrize("strays", [["Y"], ["Yes "] * 9, ["Total"], ["?", "yse"]])
def test_a_stray_label_takes_nothing(strays):
    X, y = plain()
    labels = np.where(y, "yes", "no").astype(object)
    labels[: len(strays)] = strays
    with pytest.warns(UserWarning, match=repr(strays[0]).replace("?", r"\?")):
        model = quick("auto").fit(X, labels)
    clean = quick("auto").fit(X[len(strays) :], labels[len(strays) :])
    assert (model.pos_label_, model.estimates_) == ("yes", clean.estimates_)


def test_a_small_real_class_stays():
    X, y = plain()
    labels = np.where(y, "type 1", "type 0").astype(object)
    labels[:8] = "type 2"
    assert quick("auto").fit(X, labels).pos_label_ == "type 2"


@pytest.mark.parametrize(("no", "yes"), [(0, 1), (-1, 1), (False, True), ("No", "Yes")])
def test_an_even_split_follows_the_convention(no, yes):
    X, _ = plain()
    model = quick("auto", prevalence=0.01).fit(X, np.where(X["x0"] > -0.1, yes, no))
    assert model.pos_label_ == yes


@pytest.mark.parametrize("setting", [{"prevalence": 0.01}, {"goal": "recall>=0.9"}])
def test_with_no_convention_it_asks_where_the_answer_matters(setting):
    X, _ = plain()
    labels = np.where(X["x0"] > 0, "fraud", "legit")
    with pytest.raises(InputError, match="pos_label"):
        quick("auto", **setting).fit(X, labels)
    assert "about equally common" in str(quick("auto").fit(X, labels).plan_)


@pytest.mark.parametrize("name", ["auto", "rareboost"])
def test_roles_may_be_named(name):
    X, y, who = people()
    values = {"groups": who, "time": DAYS, "sample_weight": 1.0 + who % 3}
    named = quick(name).fit(X.assign(**values), y, **{role: role for role in values})
    X = X.assign(time=DAYS)
    assert_array_equal(named.predict_proba(X), quick(name).fit(X, y, **values).predict_proba(X))
    with pytest.raises(InputError, match="groups names 'who'"):
        RareClassifier().fit(X, y, groups="who")


def test_no_public_table_loses_a_row(public_data):
    for path in [
        *public_data.glob("keel/*"),
        *public_data.glob("multiclass/*"),
        *public_data.glob("tables/*"),
    ]:
        table = read_table(path)
        found = plan(table[:, :-1], table[:, -1])
        assert (found.n_dropped, found.left_out) == (0, ()), path.name
