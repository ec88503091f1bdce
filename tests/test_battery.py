"""The checks that every learner passes. A new learner joins by a line in LEARNERS."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from helpers import friedman, hide, predictions, rmse, row_by_row, sensors
from numpy.testing import assert_array_equal

import streamsim as ss

LEARNERS = {
    "amrules": ss.AMRules,
    "published": ss.AMRules.published,
    "unordered": lambda: ss.AMRules.published(ordered=False, tie=0.2),
    "cotraining": lambda: ss.CoTraining(threshold=0.02),
    "ensemble": lambda: ss.RandomAMRules(bagging=True),
    "twin": ss.OnlineTwin,
    "blend": ss.Blend,
    "distillation": ss.Distillation,
    "conformal": lambda: ss.Conformal(ss.AMRules()),
    "mean": ss.RunningMean,
}


@pytest.fixture(params=LEARNERS)
def model(request):
    return LEARNERS[request.param]()


def state_bytes(model):
    return [array.view(np.uint8).tobytes() for array in model._saved()[1].values()]


def test_the_battery_has_every_learner():
    public = {getattr(ss, name) for name in ss.__all__} - {ss.Learner}
    learners = {c for c in public if isinstance(c, type) and issubclass(c, ss.Learner)}
    assert learners == {type(make()) for make in LEARNERS.values()}


def test_it_predicts_sensibly_from_the_first_label(model):
    X, y = friedman(40)
    assert model.predict_one(X[0]) == 0.0
    issued = row_by_row(model, X, y + 1000)
    assert type(model.predict_one(X[0])) is float
    assert np.all(abs(issued[1:] - 1015) < 20)


def test_rows_tables_and_streams_give_the_same_model(model):
    frame, y = sensors()
    y = hide(y, 0.5)
    rows = [{k: v for k, v in reversed(row.items()) if v == v} for row in frame.to_dict("records")]
    expected = predictions(model, frame, y)
    by_rows, by_parts = model.clone(), model.clone()
    assert_array_equal(row_by_row(by_rows, rows, y), expected)
    assert_array_equal(predictions(model.clone(), zip(rows, y, strict=True), None), expected)
    for part in np.array_split(np.arange(len(y)), 7):
        by_parts.learn_many(frame.iloc[part], y[part])
    last = model.predict_many(frame)
    assert_array_equal(by_parts.predict_many(frame), last)
    assert_array_equal([by_rows.predict_one(row) for row in rows[::-9]], last[::-9])


def test_predicting_changes_nothing(model):
    X, y = friedman(300)
    model.learn_many(X, y)
    before, twin = state_bytes(model), copy.deepcopy(model)
    model.predict_many(X), model.predict_one(X[7]), model.explain_one(X[3]), str(model)
    assert state_bytes(model) == before
    for learner in (model, twin):
        learner.learn_one(X[8], 1.0)
    assert state_bytes(model) == state_bytes(twin)


def test_hidden_and_future_labels_have_no_effect(model):
    X, y = friedman()
    protocol = {"unlabeled": 0.7, "warmup": 0.2, "seed": 3, "delay": 40}
    hidden = np.random.default_rng(3).random(len(y)) < 0.7
    hidden[:400], hidden[-41:] = False, True
    honest = predictions(model.clone(), X, y, **protocol)
    assert_array_equal(
        predictions(model.clone(), X, np.where(hidden, -y * 7, y), **protocol), honest
    )
    assert (predictions(model, X, np.where(hidden, y, y + 1), **protocol) != honest).any()


def test_late_labels_by_id_equal_delays(model):
    X, y = friedman(400)
    issued = []
    for i, x in enumerate(X):
        issued.append(model.predict_one(x))
        model.learn_one(x, id=i)
        if i >= 9:
            model.label(i - 9, y[i - 9])
    assert_array_equal(issued, predictions(model.clone(), X, y, delay=9))


def test_a_tiny_first_capacity_gives_the_same_model(model, monkeypatch):
    X, y = friedman(6000)
    monkeypatch.setattr(ss.Learner, "_first_capacity", 1000)
    roomy = predictions(model.clone(), X, y)
    monkeypatch.setattr(ss.Learner, "_first_capacity", 1)
    assert_array_equal(predictions(model, X, y), roomy)


@pytest.mark.parametrize("stop", [0, 3, 700])
def test_saved_pickled_and_copied_models_go_on_exactly(model, stop, tmp_path):
    frame, y = sensors()
    y = hide(y, 0.3)
    model.learn_many(frame[:stop], y[:stop])
    if stop:
        model.learn_one(frame.iloc[0], id="waiting")
    model.save(tmp_path / "model.npz")
    copies = [
        ss.load(tmp_path / "model.npz"),
        pickle.loads(pickle.dumps(model)),
        copy.deepcopy(model),
    ]
    results = []
    for learner in (model, *copies):
        assert repr(learner) == repr(model)
        results.append(predictions(learner, frame[stop:], y[stop:]))
        if stop:
            learner.label("waiting", 9.0)
        assert_array_equal(results[-1], results[0])
        assert_array_equal(learner.predict_many(frame[:20]), model.predict_many(frame[:20]))


def harmed(X, y, harm):
    """A harmed stream, and the function that takes its predictions back to the clean units."""
    X, y, kind, where = X.copy(), y.copy(), *harm
    if kind == "input":
        X[where[0], 3] = where[1]
    elif kind == "label":
        y[where] = 1e9
    elif kind == "constant":
        X = np.column_stack([X, np.full(len(X), where)])
    elif kind == "inputs":
        X = X * where[0] + where[1]
    else:
        return X, y * where[0] + where[1], lambda p: (p - where[1]) / where[0]
    return X, y, lambda p: p


HARMS = [
    *[("input", (row, value)) for row in (0, 900) for value in (np.nan, np.inf, 1e9)],
    *[("label", row) for row in (0, 1, 7, 900)],
    ("constant", 4.2),
    *[(k, u) for k in ("inputs", "target") for u in ((1e6, 0), (1e-6, 0), (1, 1e9))],
]


def test_no_single_harm_lasts(model):
    # Any change to a row can tip a close choice of cut, so a few streams are averaged.
    streams = [friedman(12_000, seed) for seed in range(4)]
    if isinstance(model, ss.Distillation):
        model = ss.Distillation(ss.Blend(ss.OnlineTwin(steps=1, memory=256, anchors=2)))
    if isinstance(model, ss.OnlineTwin | ss.Blend):  # slower, and far steadier
        streams = streams[:1]

    def later_error(harm):
        errors = []
        for X, y in streams:
            bad_X, bad_y, restore = harmed(X, y, harm)
            result = ss.prequential(model.clone(), bad_X, bad_y)
            assert np.isfinite(result.predictions).all()
            assert result.counts["set_aside"] == (harm[0] == "label"), harm
            errors.append(rmse(restore(result.predictions[4000:]), y[4000:]))
        return np.mean(errors)

    clean = later_error(("inputs", (1, 0)))
    for harm in HARMS:
        if not (harm[0] == "constant" and isinstance(model, ss.CoTraining)):  # it deals other views
            assert later_error(harm) < 1.05 * clean, harm


@pytest.mark.parametrize("jump", [30, 300, 1e9])
def test_a_lasting_jump_is_followed(model, jump):
    if isinstance(model, ss.RunningMean):
        model = ss.RunningMean(rate=0.05)
    X, y = friedman(12_000)
    y[4000:] += jump
    assert rmse(predictions(model, X, y)[-2000:], y[-2000:]) < 1.1 * y[:4000].std()


@pytest.mark.parametrize("seed", range(5))
def test_predictions_stay_finite_on_hostile_numbers(model, seed):
    rng = np.random.default_rng(seed)
    pool = [0, -0.0, 1, 5e-324, 1e-300, 1e-20, 1e20, -1e29, 1e38, 1e99, -1e308, np.inf, np.nan]
    cells = rng.normal(size=(1500, 4))
    is_odd = rng.random(cells.shape) < rng.choice([0.01, 0.3, 0.9], 4)
    cells[is_odd] = rng.choice(pool, is_odd.sum())
    assert np.isfinite(predictions(model, cells[:, :3], cells[:, 3])).all()


def test_bad_input_is_refused_and_costs_nothing(model):
    frame, y = sensors(200)
    model.learn_many(frame, y)
    before = state_bytes(model)
    wrong = frame.assign(new=1.0, flow=[*frame["flow"][:-1], "broken"])
    for call, cause in [
        (lambda: model.learn_one({"new": 1, "flow": "broken"}, 1.0), "flow"),
        (lambda: model.learn_one({"new": 1}, "high"), "target"),
        (lambda: model.learn_one({"new": [1, 2]}, 1.0), "new"),
        (lambda: model.learn_one({"flow": 1}, [1.0, 2.0]), "target"),
        (lambda: model.learn_one(np.ones(3), 1.0), "6 inputs"),
        (lambda: model.learn_many(wrong, y), "flow"),
        (lambda: model.learn_many(frame, y[:5]), "200 labels"),
        (lambda: model.learn_many(pd.DataFrame(np.ones((1, 5000))), [1]), "limit"),
        (lambda: model.predict_many(np.ones(6)), "2-D"),
        (lambda: model.label("never given", 1.0), "never given"),
        (lambda: model.set_params(seed=1), "clone"),
    ]:
        with pytest.raises(ss.InputError, match=cause):
            call()
    assert state_bytes(model) == before


def test_settings(model):
    assert model.set_params(seed=5).get_params()["seed"] == 5
    assert repr(model.clone()) == repr(model)
    for bad in ({"seed": -1}, {"seed": "a"}, {"no_such": 1}):
        with pytest.raises(ss.InputError):
            model.clone(**bad)


def test_explanations_sum_to_the_prediction_and_name_the_cause(model):
    frame, y = sensors(3000)
    model.learn_many(frame, y)
    row = dict(frame.iloc[-1]) | {"flow": 0.99, "pump": "a", "temp": 20.0}
    parts = model.explain_one(row)
    assert parts.base + sum(parts.contributions.values()) == pytest.approx(model.predict_one(row))
    if not isinstance(model, ss.RunningMean):
        assert set(parts.contributions) == set(frame)
        assert parts.rules or parts.anchors
        assert max(parts.contributions, key=parts.contributions.get) == "flow"


@pytest.mark.parametrize("start", ["wild", "late and wild", "off", "off, then far away"])
def test_an_inputs_first_values_do_not_spoil_it(model, start):
    X = np.random.default_rng(0).normal(size=(8000, 3))
    y, bad = X @ [5, 1, 1] + np.sin(99 * X[:, 2]), X.copy()
    if start == "wild":
        bad[:2, 0] = 1e9
    elif start == "late and wild":
        bad[:10, 0], bad[10, 0] = np.nan, 1e9
    else:
        bad[:, 0] += 1e3 if start == "off" else 1e7
        bad[:10, 0] = 0
    clean, spoiled = (
        rmse(predictions(model.clone(), rows, y)[-2000:], y[-2000:]) for rows in (X, bad)
    )
    assert spoiled < clean + 0.15 * y.std()  # without that input it would be near y.std()


def test_a_first_row_with_no_values_changes_nothing_between_rows_and_tables(model):
    X, y = friedman(300)
    frame = pd.DataFrame(X).add_prefix("x")
    frame.iloc[0] = np.nan
    issued = row_by_row(model.clone(), frame.to_dict("records"), y)
    assert_array_equal(predictions(model, frame, y), issued)
