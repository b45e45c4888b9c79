"""Boosted trees. The two paths cut features into bins differently, so the trees differ."""

import json

import numpy as np
import xgboost
from measure import IS_SMALL, compare

ROWS, ROUNDS, DEPTH = (2000, 2, 3) if IS_SMALL else (100_000, 20, 6)
chance = np.random.default_rng(0)
features = chance.random((ROWS, 20), np.float32)
targets = features[:, 0] * features[:, 1] + np.sin(5 * features[:, 2])


def train(device: str) -> xgboost.Booster:
    settings = {"device": device, "max_depth": DEPTH}
    model = xgboost.train(settings, xgboost.DMatrix(features, targets), ROUNDS)
    used = json.loads(model.save_config())["learner"]["generic_param"]["device"]
    assert used == device, f"XGBoost fell back to {used}"
    return model


def predictor(model: xgboost.Booster, device: str):
    model = model.copy()
    model.set_param({"device": device})
    return lambda: model.predict(xgboost.DMatrix(features))


def error(model: xgboost.Booster) -> np.ndarray:
    return np.std(predictor(model, "cpu")() - targets)


compare(
    f"The error after {ROUNDS} rounds",
    lambda: train("cuda:0"),
    lambda: train("cpu"),
    0.05,
    lambda actual, expected: float(abs(error(actual) / error(expected) - 1)),
)
trained = train("cpu")
compare("Predictions of one model", predictor(trained, "cuda:0"), predictor(trained, "cpu"), 1e-5)
