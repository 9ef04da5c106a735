"""Whether to trust a fit or a set of chains, why, and what to try next."""

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats

from vi_helpers.models._checks import Array
from vi_helpers.models.black_box._gaussian import Gaussian, Peak
from vi_helpers.models.black_box._target import Target
from vi_helpers.models.black_box._weights import Weighed

Verdict = tuple[bool, str]
_LEAST_ESS = 400  # a mean's standard error is then a twentieth of an sd
_LEAST_WEIGHTED_ESS = 1000  # fewer, out of 16,384 draws, can hide a missed tail
_OTHER_FORM = "switch any group effects between their centred form and mean + sd * offset"
_PROPER = "Give each parameter a proper prior and its true support"


def _doubt(reason: str) -> Verdict:
    return False, f"NOT TRUSTED: {reason}."


def of_ascent(target: Target, q: Gaussian, slopes: Array) -> Verdict | None:
    if slopes.max() <= 0.2:
        return None
    name = target.name_of(np.where(slopes <= 0.2, 0, q.sds()))
    return _doubt(
        f"the ELBO was still rising along {name}. The posterior may be improper, or end "
        "at a limit that the support leaves out. Check that log_joint is a log density, "
        f"not a density or a loss. {_PROPER}; then try nuts"
    )


def of_peaks(
    target: Target, peaks: list[Peak], fitted: Peak, drawn: Array
) -> Verdict | None:
    """A doubt, if a far or wide peak holds enough mass to add a tenth to a variance."""
    q, log_mass = fitted.q, max(fitted.elbo, peaks[0].elbo)
    for peak in sorted(peaks, key=lambda peak: not peak.is_mode):
        distance = q.distance(peak.q.mean)
        reach = np.hypot(distance, max(peak.q.sds() / q.sds()))
        if not (reach > 4 and peak.elbo - log_mass + np.log(reach**2 / 0.1) > 0):
            continue
        if distance > 4 and peak.is_mode and peaks[0].is_mode:
            name = target.name_of(abs(peak.q.mean - q.mean) / q.sds())
            return _doubt(
                f"another start found a second mode, with a different {name}. If labels or "
                "signs can swap, fix them with Ordered or Positive; otherwise confine the "
                "parameters to each mode in turn. Try an init where you expect a better one"
            )
        far_draws = drawn[np.linalg.norm(q.whiten(drawn), axis=1) > reach / 2]
        visits = np.mean(peak.q.whiten(far_draws) ** 2, axis=1) < 4
        if visits.sum() < 10:  # with more, that mass is already in the answer
            return _doubt(
                "another start found mass far from the fit, as in a funnel or a wide slab. "
                "Try writing group effects as mean + sd * offset, or a prior of one scale"
            )
    return None


def _of_sds(errors: pd.Series, figures: str, mend: str) -> Verdict | None:
    """`errors` are the sds' relative standard errors, which heavy tails make large."""
    if (errors <= 0.07).all():
        return None
    return _doubt(
        f"the mean and sd of {errors.fillna(np.inf).idxmax()} rest on a few far draws, "
        f"though {figures}. Quantiles are safer. Give its prior lighter tails, or {mend}"
    )


def of_weights(found: Weighed, q: Gaussian) -> Verdict:
    weights = f"k̂ is {found.k_hat:z.1f}, with {_rounded(found.ess)} effective draws"
    mend = "Try nuts, or " + (_OTHER_FORM if q.root.ndim == 2 else 'use family="full"')
    if found.ess < _LEAST_WEIGHTED_ESS or found.heavy_tailed:
        return _doubt(f"q is too unlike the posterior to be corrected: {weights}. {mend}")
    if not found.tails_end:
        return _doubt(
            "the posterior's tails may reach far beyond q's draws. "
            f"Check that each prior is proper. {mend}"
        )
    if doubt := _of_sds(found.sd_errors, weights, "try nuts"):
        return doubt
    weights += "; the weights are even, so k̂ is no concern" if found.k_hat > 0.7 else ""
    return True, f"Trusted: the ELBO converged, no second mode was found, and {weights}."


def of_chains(target: Target, points: Array, diverged: float) -> Verdict:
    by_coordinate = np.moveaxis(points, -1, 0)
    r_hats = np.nan_to_num(array_stats.rhat(by_coordinate), nan=np.inf)
    tail = array_stats.ess(by_coordinate, method="tail", prob=(0.05, 0.95))
    ess = np.nan_to_num(np.minimum(array_stats.ess(by_coordinate, method="bulk"), tail))
    mixing = f"R̂ is up to {r_hats.max():.2f}, with {_rounded(ess.min())} effective draws"
    apart = r_hats.max() > 1.02  # short chains of a perfect sampler pass 1.01 by chance
    if diverged > 0.002:
        return _doubt(f"paths diverged, so mass may be missed. {_PROPER}, or {_OTHER_FORM}")
    if apart or ess.min() < _LEAST_ESS:
        return _doubt(
            f"the chains have not mixed in {target.name_of(r_hats if apart else -ess)}: "
            f"{mixing}. Take more draws, or {_OTHER_FORM}. Check that each prior is proper"
        )
    table = target.table(points.reshape(-1, target.size))
    errors = array_stats.mcse(
        table.to_numpy().T.reshape(-1, *points.shape[:2]), method="sd"
    )
    doubt = _of_sds(errors / table.std(), mixing, "take more draws")
    return doubt or (True, f"Trusted: the chains agree: {mixing}.")


def _rounded(count: float) -> str:
    return f"{float(f'{count:.2g}'):,.0f}"
