"""Chains of mici's no-U-turn sampler, run in the units of a fitted Gaussian."""

import itertools
from collections.abc import Iterator
from functools import partial

import numpy as np
from mici import integrators, matrices, states, systems, transitions

from vi_helpers.models._checks import Array
from vi_helpers.models.black_box._gaussian import Gaussian
from vi_helpers.models.black_box._target import Target

WARM_UP = 100
_MOST_FOR_DIFFERENCES = 12  # on short arrays, autograd costs 15 to 20 plain values


def slope_and_energy(target: Target, q: Gaussian, white: Array) -> tuple[Array, float]:
    """Leaps keep volumes and retrace with any slope, so it may be rough."""
    if target.size > _MOST_FOR_DIFFERENCES:
        value, gradient = q.height(target, white)
        return -gradient, -value
    nudges = 1e-4 * np.eye(target.size + 1, target.size, k=-1)
    energies = -target.log_density(q.place(white + nudges))
    slope = (energies[1:] - energies[0]) / 1e-4
    return np.where(np.isfinite(slope), slope, 0), energies[0]


def sample(target: Target, q: Gaussian, chains: int, depth: int) -> Iterator[tuple]:
    """Each chain's next draw, and the share that diverged. mici's loop hides interrupts."""
    both, rng = partial(slope_and_energy, target, q), target.rng
    system = systems.EuclideanMetricSystem(lambda u: both(u)[1], grad_neg_log_dens=both)
    leaps = integrators.LeapfrogIntegrator(system, 0.5)
    move = transitions.MultinomialDynamicIntegrationTransition(
        system, leaps, max_tree_depth=depth
    )
    starts = 1.5 * rng.normal(size=(chains, target.size))  # wide, for R-hat to test
    starts[np.isinf(target.log_density(q.place(starts)))] = 0
    latest = [states.ChainState(pos=start, mom=0 * start, dir=1) for start in starts]
    seen = []
    for turn in itertools.count(1):
        for state in latest:
            state.mom = system.sample_momentum(state, rng)
        latest, notes = map(list, zip(*(move.sample(state, rng) for state in latest)))
        accepted, diverged = np.mean([[n["accept_stat"], n["diverging"]] for n in notes], 0)
        seen.append([state.pos for state in latest])
        if turn == 75:  # q is often too narrow, so learn the scales, shrunk towards its own
            variances = 0.1 + 0.9 * np.vstack(seen[15:]).var(axis=0)
            system.metric = matrices.PositiveDiagonalMatrix(1 / variances)
        if turn <= WARM_UP:
            leaps.step_size *= np.exp(3 * (accepted - 0.88) / np.sqrt(turn + 10))
        yield q.place(np.array(seen[-1])), diverged
