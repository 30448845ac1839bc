# /// script
# dependencies = ["tinygrad==0.14.0"]
# ///
"""tinygrad generates kernels for a small neural network and for its gradient."""

import numpy as np
from tinygrad import Tensor

random = np.random.default_rng(1)
images = random.normal(size=(8, 3, 10, 10)).astype(np.float32)
filters = random.normal(size=(4, 3, 3, 3)).astype(np.float32)
weights = random.normal(scale=0.02, size=(4 * 8 * 8, 10)).astype(np.float32)
labels = np.eye(8, 10, dtype=np.float32)

t_images, t_filters, t_weights, t_labels = (
    Tensor(array, device="CL") for array in (images, filters, weights, labels)
)
scores = (t_images.conv2d(t_filters).relu().flatten(1) @ t_weights).log_softmax()
(gradient,) = (-(scores * t_labels).sum()).gradient(t_weights)

windows = np.lib.stride_tricks.sliding_window_view(images, (3, 3), axis=(2, 3))
hidden = np.einsum("ncyxij,fcij->nfyx", windows, filters).clip(0).reshape(8, -1)
odds = np.exp(hidden @ weights)
probabilities = odds / odds.sum(axis=1, keepdims=True)
np.testing.assert_allclose(scores.numpy(), np.log(probabilities), atol=1e-4)
np.testing.assert_allclose(gradient.numpy(), hidden.T @ (probabilities - labels), atol=1e-4)
