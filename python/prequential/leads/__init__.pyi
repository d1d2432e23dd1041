from ._monitor import Monitor as Monitor
from ._monitor import Update as Update
from ._result import ScanResult as ScanResult
from ._rolling import RollingResult as RollingResult
from ._rolling import rolling_scan as rolling_scan
from ._scan import scan as scan
from ._walk import WalkForward as WalkForward
from ._walk import walk_forward as walk_forward
