"""Find the Gaussian of highest ELBO, always stepping in units of the best one so far."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import linalg, optimize, special
from scipy.stats import qmc

from vi_helpers.models._checks import Array
from vi_helpers.models.black_box._target import MOST_FOR_A_MATRIX, Init, Target


class Gaussian(NamedTuple):
    mean: Array
    root: Array  # the covariance's triangular factor; a vector stands for a diagonal one

    def inverse(self) -> Array:
        if self.root.ndim == 1:
            return 1 / self.root
        return linalg.lapack.dtrtri(self.root, lower=1)[0]

    def place(self, white: Array) -> Array:
        return self.mean + _times(white, self.root.T)

    def whiten(self, points: Array) -> Array:
        return _times(points - self.mean, self.inverse().T)

    def distance(self, point: Array) -> float:
        return float(np.linalg.norm(self.whiten(point)))

    def log_volume(self) -> float:
        return np.log(abs(np.diag(self.root) if self.root.ndim == 2 else self.root)).sum()

    def sds(self) -> Array:
        return np.linalg.norm(self.root.reshape(len(self.mean), -1), axis=1)

    def mean_field(self) -> "Gaussian":
        sds = 1 / np.linalg.norm(np.atleast_2d(self.inverse()), axis=0)
        return Gaussian(self.mean, sds)

    def height(self, target: Target, white: Array) -> tuple[float, Array]:
        """The log density at `place(white)`, and its gradient with respect to `white`."""
        value, gradient = target.value_and_grad(self.place(white))
        return value, _times(gradient, self.root)


class Peak(NamedTuple):
    q: Gaussian
    elbo: float  # a rough floor for the log mass there
    is_mode: bool = False


def _times(rows: Array, matrix: Array) -> Array:
    return rows @ matrix if matrix.ndim == 2 else rows * matrix


def triangular(root: Array) -> Array:
    lower = np.linalg.qr(root.T).R.T
    return lower * np.copysign(1, lower.diagonal())  # so that draws do not hang on LAPACK


def quasi_uniform(target: Target, count: int) -> Array:
    # Sobol points are multiples of 2⁻³⁰, and 0 has no normal quantile.
    return qmc.Sobol(target.size, rng=target.rng).random(count) + 2.0**-31


def fixed_draws(target: Target, per_coordinate: int) -> Array:
    """Mirrored draws with covariance I, so that the ELBO of a Gaussian target is exact."""
    size = max(target.size, 8) if target.size <= MOST_FOR_A_MATRIX else 32
    pairs = 2 ** int(np.ceil(np.log2(per_coordinate * size / 2)))
    left, _, right = np.linalg.svd(special.ndtri(quasi_uniform(target, pairs)), False)
    draws = np.vstack([left, -left]) @ right
    return draws / draws.std(axis=0)


def _ascend(height: Callable, size: int, steps: int, slope: float) -> tuple[Array, Array]:
    """L-BFGS from zero, until `slope`. Returns its last point, and the first gradient."""
    start = height(np.zeros(size))
    cliff = 10 * (1 + np.linalg.norm(start[1]))  # a line search needs finite values

    def loss(point: Array) -> tuple[float, Array]:
        value, gradient = height(point) if point.any() else start
        fall = start[0] - value
        return (fall, -gradient) if fall < cliff else (cliff, 0 * point)

    limits = {"factr": 0, "pgtol": slope, "maxiter": steps, "maxfun": 2 * steps}
    return optimize.fmin_l_bfgs_b(loss, np.zeros(size), m=20, **limits)[0], start[1]


def uphill(target: Target, q: Gaussian, steps: int) -> Array:
    """Climb the density in the directions, and the units, of the columns of q's root."""
    return q.place(_ascend(partial(q.height, target), q.root.shape[-1], steps, 1e-3)[0])


def curved(root: Array, hessian: Array) -> Array:
    """Columns that span what `root`'s do, with a curvature of ±1 if that is possible."""
    if not np.isfinite(projected := root.T @ hessian @ root).all():
        return root
    curvatures, axes = np.linalg.eigh(projected)
    scaled = triangular(root @ axes / np.sqrt(abs(curvatures).clip(min=1e-6)))
    lost_an_axis = len(axes) == len(root) and not scaled.diagonal().all()
    return root if lost_an_axis else scaled


def _narrowed(target: Target, q: Gaussian, draws: Array) -> Peak:
    """`q`, narrowed for as long as that raises its ELBO: curvature is only local."""
    best = Peak(q, -np.inf)
    for _ in range(20):
        heights = target.log_density(q.place(draws))
        elbo = heights.mean() + q.log_volume() + target.size / 2 * np.log(2 * np.pi * np.e)
        if elbo < best.elbo or (q.mean_field().root < 1e-14 * abs(q.mean)).any():
            break  # draws that round to the mean would pass a spike off as mass
        # Real mass varies by a few nats. A nearly singular matrix's rounding does not.
        if 0 < heights.std() < 100 * target.size:
            best = Peak(q, elbo)
        q = Gaussian(q.mean, q.root / 3)
    return best


def _climb(target: Target, q: Gaussian, draws: Array, known: list[Peak]) -> list[Peak]:
    """The Gaussians on the way to a mode. In a funnel, an early one is the best."""
    modes, passed = [peak.q for peak in known if peak.is_mode], list[Peak]()
    for steps in (10, 20, 40, 40, 80, 80, 80, 80):
        point = uphill(target, q, steps)
        if any(mode.distance(point) < 1 for mode in modes):
            break
        root = curved(q.root, target.hessian(point)) if q.root.ndim == 2 else q.root
        q = Gaussian(point, root)  # Laplace's Gaussian, even where this is no maximum
        passed.append(_narrowed(target, q, draws))
        if len(passed) < 3:  # one round in units far too small could seem to have arrived
            continue
        best = max(passed, key=lambda peak: peak.elbo)
        if q.distance(passed[-3].q.mean) < 0.01:
            is_mode = best.elbo > -np.inf and best.q.distance(q.mean) < 4
            return [best._replace(is_mode=is_mode), *passed]
        if passed[-1].elbo + 0.01 < passed[-2].elbo < best.elbo:  # sliding down a neck
            break
    return passed


def _best(peaks: list[Peak]) -> Peak:
    """It takes a whole nat to overtake an earlier start, so that `init` settles a tie."""
    highest = max(peak.elbo for peak in peaks)
    return next(peak for peak in peaks if peak.elbo >= highest - 1)


def find_peaks(target: Target, init: Init) -> list[Peak]:
    """From five starts, and then from far round the best, which comes first."""
    # All but zero, which is safe in any units; then in pairs, to meet mirrored modes.
    near, far = target.rng.uniform(-2, 2, size=(2, target.size))
    starts = target.starts(init, np.array([near * 1e-9, near, -near, 4 * far, -4 * far]))
    unit = np.eye(target.size) if target.size <= MOST_FOR_A_MATRIX else np.ones(target.size)
    draws, peaks = fixed_draws(target, 2), list[Peak]()
    for start in starts:
        peaks += _climb(target, Gaussian(start, unit), draws, peaks)
    for reach in (3, 10, 30, 100):
        best, way = _best(peaks).q, target.rng.normal(size=target.size)
        for start in best.place(np.outer([reach, -reach], way / np.sqrt(np.mean(way**2)))):
            peaks += _climb(target, Gaussian(start, best.root), draws, peaks)
        # A climb can jump to a spike, and never notice the slab round it.
        peaks.append(_narrowed(target, Gaussian(best.mean, reach * best.root), draws))
    return [_best(peaks), *peaks]


def maximise_elbo(target: Target, q: Gaussian) -> tuple[Gaussian, float, Array]:
    """The best q, its ELBO, and the slope left along each coordinate, in nats an sd."""
    size, draws = target.size, fixed_draws(target, 8)
    unit = np.eye(size) if q.root.ndim == 2 else np.ones(size)

    def unpack(flat: Array) -> Gaussian:
        # In q's units. With √2, a Gaussian target's ELBO curves alike in means and sds.
        return Gaussian(flat[:size], unit + flat[size:].reshape(unit.shape) / np.sqrt(2))

    def elbo(flat: Array) -> tuple[float, Array]:
        step = unpack(flat)
        values, slopes = zip(*(q.height(target, white) for white in step.place(draws)))
        by_mean = np.array(slopes) / len(draws)
        by_root = np.tril(by_mean.T @ draws) if unit.ndim == 2 else sum(by_mean * draws)
        by_root += unit * step.inverse()  # the entropy's part
        gradient = np.r_[sum(by_mean), by_root.ravel() / np.sqrt(2)]
        return np.mean(values) + step.log_volume(), gradient

    for _ in range(12):
        flat, gradient = _ascend(elbo, size + unit.size, steps=10, slope=0.02)
        if not flat.any() or abs(q.root).max() > 1e30:  # or an improper q would overflow
            break
        q = Gaussian(q.place(flat[:size]), _times(q.root, unpack(flat).root))
    slopes = abs(np.c_[gradient[:size], gradient[size:].reshape(size, -1)]).max(axis=1)
    return q, _narrowed(target, q, draws).elbo, slopes
