import numpy as np
import pandas as pd
import pytest
from helpers import friedman, hide, predictions, sensors
from numpy.testing import assert_array_equal
from river import checks, evaluate, linear_model, metrics, preprocessing
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import streamsim as ss
from streamsim.adapters.river import RiverRegressor
from streamsim.adapters.sklearn import SklearnRegressor

MODELS = pytest.mark.parametrize("make", [ss.AMRules, ss.CoTraining, ss.Blend])


@MODELS
def test_rivers_checks(make):
    model = make()
    checks.check_estimator(RiverRegressor(model))
    assert model.nbytes == 0


@MODELS
def test_scikit_learns_checks(make):
    results = check_estimator(SklearnRegressor(make()), on_skip=None, on_fail=None)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []
    assert len(results) > 40


def test_rivers_evaluator_reports_our_mae():
    frame, y = sensors()
    stream = zip(frame.to_dict("records"), y, strict=True)
    theirs = evaluate.progressive_val_score(stream, RiverRegressor(ss.AMRules()), metrics.MAE())
    assert theirs.get() == pytest.approx(ss.prequential(ss.AMRules(), frame, y).metrics["mae"])


def test_rivers_evaluator_can_delay_the_labels():
    X, y = friedman(300)
    stream = zip(pd.DataFrame(X).to_dict("records"), y, strict=True)
    model = RiverRegressor(ss.RunningMean(rate=0.2))
    theirs = evaluate.progressive_val_score(stream, model, metrics.MAE(), delay=26)
    ours = ss.prequential(ss.RunningMean(rate=0.2), X, y, delay=25)  # River counts the row itself
    assert theirs.get() == pytest.approx(ours.metrics["mae"])


def test_river_models_run_in_our_simulator_and_ours_in_its_pipelines():
    X, y = friedman(500)
    frame = pd.DataFrame(X).add_prefix("x")
    stream = list(zip(frame.to_dict("records"), y, strict=True))
    for last in (linear_model.LinearRegression(), RiverRegressor()):
        model = preprocessing.StandardScaler() | last
        theirs = evaluate.progressive_val_score(stream, model.clone(), metrics.MAE())
        assert ss.prequential(model, frame, y).metrics["mae"] == pytest.approx(theirs.get())


def test_the_scikit_learn_adapter_takes_unlabeled_rows():
    frame, y = sensors()
    y, adapter, model = hide(y, 0.5), SklearnRegressor(ss.AMRules()), ss.AMRules()
    with pytest.raises(NotFittedError):
        adapter.predict(frame)
    with pytest.raises(ValueError, match="no label"):
        adapter.fit(frame, y * np.nan)
    adapter.partial_fit(frame[:9], y[:9] * np.nan).partial_fit(frame, y)
    predictions(model, frame, y)
    assert_array_equal(adapter.predict(frame), model.predict_many(frame))
    assert adapter.score(frame, y) == adapter.score(frame[y == y], y[y == y]) > 0.8


def test_grid_search_reaches_the_models_settings():
    X, y = friedman(3000)
    pipeline = make_pipeline(StandardScaler(), SklearnRegressor(ss.CoTraining(overlap=1)))
    search = GridSearchCV(pipeline, {"sklearnregressor__model__learner__rate": [1e-6, 0.05]}, cv=2)
    assert list(search.fit(X, hide(y, 0.3)).best_params_.values()) == [0.05]
