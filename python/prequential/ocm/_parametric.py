"""Models of independent numbers from a family with unknown parameters."""

from __future__ import annotations

from .._core.ocm import Blueprint
from ._codec import Codec
from ._model import Model
from ._tunable import Tunable


class _Numeric(Model):
    real_labels = True


class Gaussian(_Numeric):
    """Normal values of unknown mean and variance. The intervals are Student's.

    The summary is the `count`, the `mean` and the `radius`: the root of the sum of squared
    deviations.
    """

    def _blueprint(self, codec: Codec, seed: int) -> Blueprint:
        return Blueprint.gaussian()


class GaussLinear(Tunable, _Numeric):
    """Labels are a linear function of the objects plus normal noise of constant variance.

    The objects may be chosen in any way, and the design may be singular.
    """

    takes_objects = True

    def __init__(self, *, intercept: bool = True) -> None:
        self.intercept = bool(intercept)

    def _blueprint(self, codec: Codec, seed: int) -> Blueprint:
        return Blueprint.gauss_linear(self.intercept)


class Poisson(_Numeric):
    """Poisson counts. Less likely counts are stranger or, with `upper_tail`, larger ones."""

    def __init__(self, *, upper_tail: bool = False) -> None:
        self.upper_tail = bool(upper_tail)

    def _blueprint(self, codec: Codec, seed: int) -> Blueprint:
        return Blueprint.poisson(self.upper_tail)


class Geometric(_Numeric):
    """Geometric counts from 0: the failures before a success. Larger counts are stranger."""

    def _blueprint(self, codec: Codec, seed: int) -> Blueprint:
        return Blueprint.geometric()


class Exponential(_Numeric):
    """Exponential waiting times. Longer ones are stranger."""

    def _blueprint(self, codec: Codec, seed: int) -> Blueprint:
        return Blueprint.exponential()


class Uniform(_Numeric):
    """Uniform values between two unknown ends or, with `from_zero`, from 0 to an unknown end."""

    def __init__(self, *, from_zero: bool = False) -> None:
        self.from_zero = bool(from_zero)

    def _blueprint(self, codec: Codec, seed: int) -> Blueprint:
        return Blueprint.uniform(self.from_zero)
