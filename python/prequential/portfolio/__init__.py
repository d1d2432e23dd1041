"""Cover's universal portfolio, and the fund of funds of any predictor."""

from ._result import BestConstant, Portfolio
from ._strategies import fund_of_funds, universal_portfolio

__all__ = ["BestConstant", "Portfolio", "fund_of_funds", "universal_portfolio"]
