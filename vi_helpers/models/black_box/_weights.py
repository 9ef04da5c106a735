"""Correct q by importance weights, with extra draws along the tails that bend from it."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats
from scipy import linalg, special, stats

from vi_helpers.models._checks import Array
from vi_helpers.models.black_box._gaussian import (
    Gaussian,
    curved,
    fixed_draws,
    quasi_uniform,
    triangular,
    uphill,
)
from vi_helpers.models.black_box._target import Target

_BATCH, _NORMAL, _WIDE = 4096, stats.norm(), stats.t(df=4)
Part = tuple[float, Gaussian, Any]  # a share of the draws, where they go, and their noise


class Weighed(NamedTuple):
    points: Array
    weights: Array
    elbo: float
    log_evidence: float
    k_hat: float
    ess: float
    heavy_tailed: bool
    sd_errors: pd.Series  # the relative standard error of each estimated sd
    tails_end: bool = True


def weigh(target: Target, q: Gaussian) -> Weighed:
    # q is usually too narrow, so some draws have heavy tails, to see what it misses.
    parts: list[Part] = [(1.5, q, _NORMAL), (0.5, q, _WIDE)]
    batches = [_batch(target, parts)]
    found, tails_end = _smooth(target, batches), True
    if found.ess < 0.6 * _BATCH and target.size > 1:
        if q.root.ndim == 1:  # mean field cannot point along a ridge
            return found._replace(tails_end=False)
        # q's own gradient is -white. Walk where the posterior's differs most from that.
        draws = fixed_draws(target, 4)
        misfits = [q.height(target, white)[1] + white for white in draws] @ q.inverse()
        for coordinate in np.argsort(-abs(misfits).mean(axis=0) * q.mean_field().root)[:3]:
            steps, fades = _ridge(target, q, draws, coordinate)
            parts, tails_end = parts + steps, tails_end and fades
        batches = [_batch(target, parts)]
        found = _smooth(target, batches)
    while len(batches) < 4 and found.ess >= 20:  # more draws, while they may settle a doubt
        if found.ess > 1500 and found.sd_errors.max() < 0.04 and not found.heavy_tailed:
            break
        batches.append(_batch(target, parts))
        found = _smooth(target, batches)
    return found._replace(tails_end=tails_end)


def _ridge(target: Target, q: Gaussian, draws: Array, at: int) -> tuple[list[Part], bool]:
    """Laplace's Gaussians as one coordinate moves up to 18 sds, and whether they fade."""
    row = q.root[at] / np.linalg.norm(q.root[at])
    of_q, steps, fades = target.table(q.place(draws)).to_numpy(), [], True
    for stride in np.outer([0.6, -0.6], q.root @ row):
        point, across = q.mean - stride / 2, q.root @ linalg.null_space(row[None])
        largest = -np.inf
        for _ in range(16):
            point = uphill(target, Gaussian(point + stride, across), steps=10)
            hessian = target.hessian(point)
            across = curved(across, hessian)
            stride = stride + across @ across.T @ hessian @ stride  # turn with the ridge
            step = Gaussian(point, triangular(np.c_[stride / 2, across]))
            log_mass = target.log_density(point[None])[0] + step.log_volume()
            offsets = target.table(step.place(draws)).to_numpy() - of_q.mean(axis=0)
            log_variance = log_mass + np.log1p(max(np.mean(offsets**2, 0) / of_q.var(0)))
            if not log_variance > largest - 5:  # under 1% of the best step's
                break
            largest, stride = max(largest, log_variance), 1.08 * stride
            steps.append((log_mass / 2, step))  # halved, to give the tails extra draws
        else:
            fades &= log_variance < largest - 2
    log_total = np.logaddexp.reduce([log_share for log_share, _ in steps])
    return [(np.exp(share - log_total), step, _NORMAL) for share, step in steps], fades


def _batch(target: Target, parts: list[Part]) -> tuple[Array, Array, float]:
    """Draws of a mixture, their log weights, and the ELBO of its first part, which is q."""
    shares = np.cumsum([share for share, _, _ in parts])
    ends = np.round(_BATCH * shares / shares[-1]).astype(int)
    uniforms = np.split(quasi_uniform(target, _BATCH), ends[:-1])
    points = np.vstack([g.place(noise.ppf(u)) for (_, g, noise), u in zip(parts, uniforms)])
    each = [noise.logpdf(g.whiten(points)).sum(1) - g.log_volume() for _, g, noise in parts]
    log_drawn = special.logsumexp(each, b=[[len(u) / _BATCH] for u in uniforms], axis=0)
    log_joint = target.log_density(points)
    return points, log_joint - log_drawn, np.mean((log_joint - each[0])[: ends[0]])


def _smooth(target: Target, batches: list[tuple[Array, Array, float]]) -> Weighed:
    points, log_weights, elbos = zip(*batches)
    raw = np.concatenate(log_weights)
    try:
        smoothed, k_hat = array_stats.psislw(-raw)  # it takes minus the log weights
    except ValueError:  # the largest weights are all equal, so there is no tail to fit
        smoothed, k_hat = raw, -np.inf
    k_hat = np.inf if np.isnan(k_hat) else float(k_hat)
    usable = -np.inf < k_hat <= 0.7 and not np.isnan(smoothed).any()
    weights = special.softmax(np.maximum(smoothed if usable else raw, -1e300))
    kept, weights = np.vstack(points)[weights > 0], weights[weights > 0]  # no overflows
    table, ess = target.table(kept), float(1 / (weights @ weights))
    squares = (table - weights @ table) ** 2
    errors = np.sqrt(weights**2 @ (squares / (weights @ squares) - 1) ** 2) / 2
    heavy = k_hat > 0.7 and ess < len(raw) / 3  # over even weights, k̂ is a false alarm
    bounds = float(np.mean(elbos)), float(special.logsumexp(raw) - np.log(len(raw)))
    return Weighed(kept, weights, *bounds, k_hat, ess, heavy, errors.fillna(np.inf))
