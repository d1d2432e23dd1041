import pytest
from genes import LABELS, TRAINING

from prequential import SequenceClassifier


@pytest.fixture(scope="session")
def classifier():
    return SequenceClassifier().fit(TRAINING, LABELS)
