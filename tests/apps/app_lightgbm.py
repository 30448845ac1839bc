# /// script
# dependencies = ["lightgbm==4.7.0"]
# ///
"""LightGBM grows trees from histograms in local memory, with a kernel for each number of bins."""

import os

import lightgbm
import numpy as np

os.environ["RUSTICL_DEVICE_TYPE"] = "gpu"
features = np.random.default_rng(1).random((3000, 8))
labels = np.sin(6 * features[:, 0]) + features[:, 1] * features[:, 2]


def predict(device: str, bins: int) -> np.ndarray:
    settings = {"device_type": device, "max_bin": bins, "num_leaves": 4, "num_threads": 1}
    model = lightgbm.train(settings, lightgbm.Dataset(features, labels), num_boost_round=3)
    return np.asarray(model.predict(features))


for bins in (15, 255):
    np.testing.assert_allclose(predict("gpu", bins), predict("cpu", bins), atol=1e-5)
