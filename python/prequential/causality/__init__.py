"""Does one series' past help to predict another? For symbols, real values and event times."""

from ._events import EventInformation, event_information
from ._granger import Granger, granger
from ._lagged import lagged_matrix
from ._lead import LeadTest, lead_test

__all__ = [
    "EventInformation",
    "Granger",
    "LeadTest",
    "event_information",
    "granger",
    "lagged_matrix",
    "lead_test",
]
