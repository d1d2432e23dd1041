"""A check that the tests of results and of stored objects share."""

import pickle

import pytest

import prequential as preq


def assert_a_later_format_is_refused(thing):
    with pytest.MonkeyPatch.context() as later:
        later.setattr(type(thing), "_READERS", (*thing._READERS, "a later one"))
        stored = pickle.dumps(thing)
    with pytest.raises(preq.FormatError, match="upgrade prequential to open it"):
        pickle.loads(stored)
