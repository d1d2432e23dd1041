"""Who leads whom, over all pairs of series."""

from ._result import ScanResult
from ._rolling import RollingResult, rolling_scan
from ._scan import scan

__all__ = ["RollingResult", "ScanResult", "rolling_scan", "scan"]
