"""A user's log joint as a function of one unbounded vector, with their slips named."""

import inspect
import itertools
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import autograd
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from vi_helpers.models._checks import Array, finite_array
from vi_helpers.models.black_box._supports import Real

Init = Mapping[str, ArrayLike] | None
Seed = int | np.random.Generator
MOST_FOR_A_MATRIX = 200  # coordinates; past this, no Hessian and no full covariance


class Target:
    def __init__(self, log_joint: Callable, parameters: Mapping, full: bool, rng: Seed):
        supports = list(parameters.values()) if isinstance(parameters, Mapping) else []
        if not supports or not all(isinstance(support, Real) for support in supports):
            example = '{"w": Real(2), "sigma": Positive()}, with the brackets'
            raise ValueError(f"parameters must be a dict like {example}, not {parameters}")
        if not callable(log_joint):
            raise ValueError("log_joint must be the function itself, not its result")
        signature = inspect.signature(log_joint)
        try:
            signature.bind(**parameters)
        except TypeError as error:
            raise ValueError(
                f"log_joint takes {signature}, but parameters names {list(parameters)}: "
                f"{error}. Use the same names in both, and leave the data out of both"
            ) from None
        ends = [0, *itertools.accumulate(support.size for support in supports)]
        if ends[-1] > (MOST_FOR_A_MATRIX if full else 5000):
            raise ValueError(
                f"{ends[-1]:,} parameters are too many. Full rank takes {MOST_FOR_A_MATRIX}"
                '; for family="mean-field" or nuts the limit is 5,000. Past it, use NumPyro'
            )
        self.log_joint, self.supports, self.size = log_joint, dict(parameters), ends[-1]
        self.places = dict(zip(parameters, map(slice, ends, ends[1:])))
        self.rng = np.random.default_rng(rng)
        self.ticks: Iterator = itertools.count()  # one a gradient, for a progress bar

    def name_of(self, scores: Array) -> str:
        """The parameter that has the coordinate of highest score."""
        return next(name for name, at in self.places.items() if scores.argmax() < at.stop)

    def constrain(self, free: Array) -> tuple[dict[str, Array], Any]:
        """Coordinates (..., size) -> {name: (..., *shape)}, and the log Jacobian."""
        values = {}
        log_jacobian: Any = 0.0
        for name, support in self.supports.items():
            flat, term = support.constrain(free[..., self.places[name]])
            values[name] = flat.reshape(free.shape[:-1] + support.shape)[()]
            log_jacobian = log_jacobian + term
        return values, log_jacobian

    def table(self, points: Array) -> pd.DataFrame:
        """A row for each point, and a column for each of the user's numbers."""
        values = self.constrain(points)[0]
        cells = [(name, at) for name in values for at in np.ndindex(values[name].shape[1:])]
        return pd.DataFrame({f"{n}{list(at) or ''}": values[n][:, *at] for n, at in cells})

    def _call(self, values: Iterable[Array]) -> Any:
        return self.log_joint(**dict(zip(self.supports, values)))

    def _traced(self, point: Array) -> Any:
        values, log_jacobian = self.constrain(point)
        return self._call(values.values()) + log_jacobian

    def log_density(self, points: Array) -> Array:
        """At each row. Where the model overflows or is undefined, the density is zero."""
        values, log_jacobians = self.constrain(points.copy())
        rows = zip(*values.values())
        result = np.array([_attempt(self._call, r, np.nan) for r in rows]) + log_jacobians
        return np.where(np.isfinite(result), result, -np.inf)

    def value_and_grad(self, point: Array) -> tuple[float, Array]:
        next(self.ticks)
        value, slope = _attempt(autograd.value_and_grad(self._traced), point, (np.nan, 0))
        defined = np.isfinite(value) and np.isfinite(slope).all()
        return (value, slope) if defined else (-np.inf, np.zeros(self.size))

    def hessian(self, point: Array) -> Array:
        return _attempt(autograd.hessian(self._traced), point, np.diag(np.nan * point))

    def starts(self, init: Init, points: Array) -> list[Array]:
        """Those `points` that have a value and a gradient, with `init` put in the first."""
        if not isinstance(init, Mapping | None) or set(init or ()) - set(self.supports):
            raise ValueError(f"init must be a dict whose keys are among {[*self.supports]}")
        for name, given in (init or {}).items():
            label, support = f"init[{name!r}]", self.supports[name]
            if (value := finite_array(label, given)).shape not in (support.shape, ()):
                raise ValueError(f"{label} has shape {value.shape}, not {support.shape}")
            free = support.unconstrain(np.broadcast_to(value, support.shape).ravel())
            if not np.isfinite(free).all():
                raise ValueError(f"{label} is {value}, which is not inside {support}")
            points[0, self.places[name]] = free
        faults = [self._fault(point) for point in points]
        if all(faults) or (init and faults[0]):
            raise ValueError(("at init, " if init else "no start works: ") + faults[0])
        return [point for point, fault in zip(points, faults) if not fault]

    def _fault(self, point: Array) -> str:
        """Why one cannot start here, if so. Raises if no other start would help."""
        value = _attempt(self._call, self.constrain(point.copy())[0].values(), ValueError)
        if value is ValueError:
            return f"numpy or scipy refuses what log_joint gives it{self._mishap(point)}"
        shape = np.array(value, dtype=object).shape
        if shape or np.asarray(value).dtype.kind not in "fiu":
            got = f"shape {shape}" if shape else repr(value)
            raise ValueError(
                f"log_joint must return one number, not {got}. Add up its terms, "
                "and return the total"
            )
        if np.isnan(value):
            return (
                f"log_joint is NaN{self._mishap(point)}. Look for NaN in the data, an sd "
                "of zero, or the log or root of a parameter that is not Positive()"
            )
        if np.isinf(value):
            return (
                f"the density is {'infinite' if value > 0 else 'zero'}{self._mishap(point)}"
                ". Look for impossible data or an sd of zero, give a possible init, or "
                "narrow a support. Add log densities; do not multiply densities"
            )
        try:
            backwards, _ = autograd.make_vjp(self._traced)(point)
            broken = ~np.isfinite(_attempt(backwards, 1.0, np.nan))
        except Exception as error:  # it has just run on plain numbers, so autograd is why
            advice = f"{_mend_for_autograd(error)} ({error})"
            raise ValueError(
                f"autograd cannot differentiate log_joint. {advice}"
            ) from error
        if not broken.any():
            return ""
        return (
            f"the gradient for {self.name_of(broken)} is not finite. Look for NaN in the "
            "data, or in the unused branch of an anp.where"
        )

    def _mishap(self, point: Array) -> str:
        """The first step with no finite result, and log_joint's line, if there is one."""
        values = self.constrain(point.copy())[0]
        try:
            with np.errstate(all="raise", under="ignore"):
                self.log_joint(**values)
        except (FloatingPointError, ValueError) as error:
            frame = traceback.extract_tb(error.__traceback__)[:2][-1]
            return f", after {error} at `{frame.line or f'line {frame.lineno}'}`"
        return ""


def _attempt(function: Callable, argument: Any, if_refused: Any) -> Any:
    """Far from the posterior, a library may refuse its numbers. Other errors are slips."""
    try:
        return function(argument)
    except ValueError as error:
        if _in_autograd_scipy(error) or isinstance(error, np.linalg.LinAlgError):
            return if_refused
        raise


def _modules(error: Exception) -> list[str]:
    frames = traceback.walk_tb(error.__traceback__)
    return [frame.f_globals.get("__name__", "") for frame, _ in frames]


def _in_autograd_scipy(error: Exception) -> bool:
    packages = [module.split(".")[0] for module in _modules(error)]
    return ("autograd", "scipy") in itertools.pairwise(packages)


def _mend_for_autograd(error: Exception) -> str:
    if isinstance(error, NotImplementedError):
        return "It lacks the derivative of one function: write that from simpler ones"
    if "autograd.numpy.numpy_vjps" in _modules(error):
        return (
            "It cannot broadcast a parameter in anp.where, clip or broadcast_to: give it "
            "the full shape first, as in anp.where(x > 0, a * np.ones(len(x)), 0)"
        )
    if _in_autograd_scipy(error) or _modules(error)[-1] == "autograd.core":
        return (
            "Pass parameters by position: norm.logpdf(y, mu, sd), not loc=mu. Only norm "
            "and t take a loc and a scale; write out any other density that needs them"
        )
    return (
        "Use autograd.numpy and autograd.scipy in place of plain numpy, scipy.stats or "
        "math, and pass them parameters by position; turn pandas columns into arrays by "
        ".to_numpy(); do not assign into arrays"
    )
