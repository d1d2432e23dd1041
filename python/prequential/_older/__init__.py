"""The readers of pickles in older formats. Each is imported only when such a pickle is opened.

To change the attributes that a class stores, write a function here that takes the old attributes
and returns the new ones, and put it last in the class's entry below. That raises the format of the
class and of its subclasses. Then add a case to `tests/stored`.

A pickle names its classes by module, so a stored class that moves must stay importable from where
it was.
"""

# For each class, the reader that takes format 1 to 2, then 2 to 3, and so on.
READERS: dict[str, tuple[str, ...]] = {
    "prequential.conformal._calibration.Calibration": ("conformal:calibration",),
    "prequential.conformal._estimators.ConformalClassifier": ("estimators:classifier",),
    "prequential.conformal._estimators.ConformalRegressor": ("estimators:regressor",),
    "prequential.conformal._run.Run": ("conformal:run",),
    "prequential.information._directed.DirectedInformation": ("information:directed",),
    "prequential.information._entropy.EntropyRate": ("information:entropy",),
    "prequential.leads._result.ScanResult": ("leads:scan_result",),
    "prequential.loading._panel.Panel": ("loading:panel",),
}
