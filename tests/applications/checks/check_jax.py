"""A network's training, a sort, and random numbers, beside JAX's CPU back end."""

import jax
import numpy as np
from jax import numpy as jnp
from measure import IS_SMALL, compare

SIZE = 32 if IS_SMALL else 512
MATRICES = np.random.default_rng(0).standard_normal((4, SIZE, SIZE), np.float32)
# By default a GPU rounds factors to tf32, and the CPU does not.
jax.config.update("jax_default_matmul_precision", "float32")


def loss(weights: jax.Array, inputs: jax.Array, targets: jax.Array) -> jax.Array:
    outputs = jax.nn.log_softmax(jnp.tanh(inputs @ weights[0]) @ weights[1])
    return -(outputs * jax.nn.softmax(targets)).mean()


def train(matrices: jax.Array) -> jax.Array:
    def step(weights: jax.Array, _: None) -> tuple[jax.Array, jax.Array]:
        value, slope = jax.value_and_grad(loss)(weights, matrices[2], matrices[3])
        return weights - 10 * slope, value

    return jax.lax.scan(step, matrices[:2] / SIZE**0.5, length=5)[1]


def sort(matrices: jax.Array) -> jax.Array:
    return jnp.sort(matrices[0]).cumsum(1)


def add_noise(matrices: jax.Array) -> jax.Array:
    return matrices + jax.random.normal(jax.random.key(0), matrices.shape)


def on(platform: str, function):
    compiled, matrices = jax.jit(function), jax.device_put(MATRICES, jax.devices(platform)[0])
    return lambda: np.asarray(compiled(matrices))


for check, function in {"5 losses": train, "A sort": sort, "Random numbers": add_noise}.items():
    compare(check, on("cuda", function), on("cpu", function), 1e-4)
