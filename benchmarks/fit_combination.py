"""Learn the constants of the combination's gating network, and write them to src/wattfit/model/combination.json.

    python benchmarks/fit_combination.py [--leave-out HALF] [--keep FOLDER]

It minimises the pinball loss of the network's quantiles over the meters of combination_meters.py. After `--leave-out`,
suite.py scores that half of the sets of sets.toml with a network that never saw them. It needs JAX, from the
`benchmarks` extra, 12 GB of memory and half an hour.
"""

import json

import jax
import jax.numpy as jnp
import numpy as np
from combination_data import examples, fitted, issue_days
from combination_meters import meters
from common import parser_for, work_folder

import wattfit
from wattfit.model import Cache, combination, gating
from wattfit.model.members import LEVELS
from wattfit.model.settings import LEARNED, CombinationSettings, packed_network

FAMILIES = combination.families(CombinationSettings({}))
LEVEL_WEIGHTS = np.array([2, 1, 1, 1, 3, 1, 1, 1, 2])  # the median is the forecast, and the tails' losses are small
# Of the hours that are kept: the scarcer the kind, the more.
SHARES = {"homes": 0.8, "grid": 0.5, "solar": 0.7, "forecast_weather": 0.7}
NETWORKS = 4  # their mean does better on new meters than any of them alone
OTHER_LEADS = ((0, 0), (0, 1, 2), (0, 3, 5), (1, 7, 14), (0, 2, 10))


def rows_of(model, group, random):
    """One meter's examples: the fields of `Evidence`, the outcome and its weight."""
    days, periods = issue_days(model), len(model.metered)
    if len(days) < 10:
        return
    start = random.integers(max(1, len(days) - 200))
    other = days[start : start + 200], random.integers(periods), OTHER_LEADS[random.integers(len(OTHER_LEADS))]
    for case, share in (((days, periods * 10 // 24, [1]), SHARES.get(group, 0.4)), (other, 0.4)):
        for found, centre, scale, came in examples(model, *case):
            # The loss is in the load's unit, over the size of the meter's errors, so every meter counts much the same.
            weights, known = scale * model.link.slope(centre), ~np.isnan(came)
            if known.any():
                usual = np.mean(weights[known]) + np.mean(
                    np.abs(model.link.load(came) - model.link.load(centre))[known]
                )
                kept = np.flatnonzero(known & (random.random(known.shape) < share * 24 / periods))
                columns = *found, ((came - centre) / scale).ravel(), np.minimum(2 * weights / usual, 5).ravel()
                yield [each[kept].clip(-6e4, 6e4).astype(np.float16) for each in columns]


def train(columns, rows, seed, passes=3.5, batch=512, width=64, rate=3e-3, decay=7800, noise=0.1, dropout=0.13):
    """AdamW on these `rows` of `columns`. Noise and dropout on the features keep it from learning meters by heart.

    The weight `decay` is that of the whole run, so more rows are held back less. These settings were chosen on sets
    that were left out: more passes, or less decay or dropout, only lower the loss on those that it sees.
    """
    random, steps = np.random.default_rng(seed), int(passes * len(rows) / batch)
    inputs, outputs = columns[0].shape[1], sum(gating.output_sizes(gating.Evidence(*columns[:-2])))
    layers = {"input": (inputs, width, 1), "hidden": (width, width, 0.5), "output": (width, outputs, 0)}
    network = {
        name: random.normal(0, size / np.sqrt(ins), (1, ins, outs)) for name, (ins, outs, size) in layers.items()
    }
    network |= {f"{name} bias": np.zeros((1, 1, outs)) for name, (_, outs, _) in layers.items()}
    network = jax.tree.map(jnp.float32, network)

    def loss(network, examples, jitter):
        features, *others, came, weights = (each.astype(jnp.float32) for each in examples)
        evidence = gating.Evidence(features * jitter[:, 0] + jitter[:, 1], *others)
        errors = came[:, None] - gating.quantiles(network, evidence, FAMILIES, jnp)
        return (weights[:, None] * LEVEL_WEIGHTS * jnp.maximum(LEVELS * errors, (LEVELS - 1) * errors)).mean()

    @jax.jit
    def step(network, mean, square, examples, jitter, count):
        slopes = jax.grad(loss)(network, examples, jitter)
        size = jnp.maximum(1, 2 * jnp.sqrt(sum((each**2).sum() for each in slopes.values())))
        mean = jax.tree.map(lambda old, new: 0.9 * old + 0.1 * new / size, mean, slopes)
        square = jax.tree.map(lambda old, new: 0.995 * old + 0.005 * (new / size) ** 2, square, slopes)
        pace = rate * jnp.minimum(count / 200, 1) * (1 - count / steps)
        moved = {}
        for name, values in network.items():
            direction = mean[name] / (jnp.sqrt(square[name] / (1 - 0.995**count)) + 1e-8)
            moved[name] = values - pace * (direction + decay / steps * values * (name in layers))
        return moved, mean, square

    mean = square = jax.tree.map(jnp.zeros_like, network)
    shape = 40 * batch, inputs
    jitters = np.stack([(random.random(shape) > dropout) / (1 - dropout), random.normal(0, noise, shape)], 1, dtype="f")
    for count in range(1, steps + 1):
        chosen, start = rows[random.integers(len(rows), size=batch)], random.integers(len(jitters) - batch)
        examples = [each.take(chosen, 0) for each in columns]
        network, mean, square = step(network, mean, square, examples, jitters[start : start + batch], float(count))
    return {name: np.array(values) for name, values in network.items()}


def save_examples(folder):
    """A file for each column. The first has the half of the sets that each row comes from."""
    random, cache, parts = np.random.default_rng(0), Cache(), []
    for half, group, history, holidays in meters():
        try:
            for part in rows_of(fitted(history, holidays, cache), group, random):
                parts.append([np.full(len(part[0]), half, np.int8), *part])
        except wattfit.DataError as error:
            print(f"{history.name} is left out: {error.finding.cause}")
    for number, column in enumerate(zip(*parts, strict=True)):
        np.save(folder / f"{number}.npy", np.concatenate(column))


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--leave-out", type=int, choices=(1, 2), metavar="HALF")
    parser.add_argument("--keep", metavar="FOLDER", help="for the examples, so that another run need not make them")
    args = parser.parse_args()
    with work_folder(args.keep) as folder:
        if not any(folder.glob("*.npy")):
            save_examples(folder)
        halves, *columns = (np.asarray(np.load(path, mmap_mode="r")) for path in sorted(folder.glob("*.npy")))
        rows = np.flatnonzero(halves != args.leave_out)
        networks = [train(columns, rows, seed) for seed in range(NETWORKS)]
    stacked = {name: np.concatenate([network[name] for network in networks]) for name in networks[0]}
    LEARNED.write_text(json.dumps(packed_network(stacked), indent=1) + "\n")
    print(f"Learned from {len(rows):,} forecast periods")


if __name__ == "__main__":
    main()
