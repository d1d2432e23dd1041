import base64
import pickle
import zlib

import pytest

import prequential as preq
from prequential._core.predict import State

PAST = [0, 0, 1] * 7
# `fresh()`, pickled with format version 1. Every later release must open it.
STORED = """
eNqVVwtQVFUYvvfu3bsPMVhAeagIlQph+EIhSs4JBnXafPBQGB1mW9iLuwm7uHtXkAYHKzHtYpQX0QwzZ3B8VDoaiVqKD7JS
KXF4mGNERhIwBj6GCHA7u9y9uywBcmfvPXf+/z/nfP/9zvn+swXikj/cMNuVygWzk7KN9HozrWd06sww9K7RpTNhqiyDhs40
cSyhTOJ2ciGbuXwUKlFlqtOsZiWmxAs5llKlozCT1YcsyKbEzaxMZaIZRqdfa7WjEBOjZmiO9XOeBvUz0vbJOFacaIvZycUm
b1uREBcv4z0GI44RA0h/A/aWN8yEA+1kvu3kA+ZDHD2DFR9FY/yV5/1+I7eF28yZ07Q4Sy1VG9cZNghJaamBZLRS5yy0coRd
bDBqaCOnxE1aN6177B5XbAgcbp+EwAgCpwZDcb3CeKgBQkuM0sOenD8UvsITi8VybM73Qna3WktWObIjX18dEfkUudkSOuKa
EEHISIIgpDiF8pKgW4ZuOcYnKYU4IcAVudqk0B43GeKkPQ4X8zAh5khVItikdhuJ23tjcM2nuaeWbzogZEieOB7uyFAUm5T8
FAkGs2INnc1oOSXBkmk0o+aWma1Jx6SheVzzFiHyeCTn0TtJYdT0Q9n9yTmB4FFwwfZ/nvztwk84z0eIwCRO7VqwPX/fhFhg
LHtjd1Sva4+ZLkw6uHes7NG4F43SIxAOtgdAcsxziMfcA+u2WNZfbaSFwNur1eV2vkJG5Uk7S6nQzubJyf8/cnBCYSdHbL4R
55PK3ACLrM+4ey7gPCDikQ/+mfe1usRIIUXgipG3nXU9KjxHjkGrF1eMOo4UV3jJBJGAuOBwLHf7BsKgo5tTnEiwkUPjvDDr
OIN/0/8HCD70Z5/1oIA9/k7tFp43mg1ylmudPsNgzFIzOoM+TKXRGel0htZwrHxRpiEnkTHS6qyhO/JVK9uovjgT7vxOs5TJ
YDam05x2EUsxauNamuG0i1kZbWJ0aC6DERWfuHBrBbHVIm4ZWim4tZ7o8lDJURJKAlUgCSovtvnZKUPrixNsNIwANKaS5FeZ
tz2XQKdQXCQSdL3zPNJ1EUZNS4gIr4iqArmhD04kdLW70D2fZyTUSQ1G3kXDV4Ix7LteVAnEFWcFnRwMG4kade1ySndxdRW4
XhNycW/NcLBfFIYeDfZMF9j+o8IOdOmB/P8i2J80XHWCTTp/bRKT1t9RdScWbol+7vifhy0WVyVdMOTbuX4ZXDoyqGeH6OSQ
M4Z0bEprb520+ikxBAwzEmoD2lZuIkLvRTt2sXdBXYkpZ8IECDMam9aoFUiCPlwgK3WH3sNoFFa860jlRIYDNZ4J7TE5lSDY
/e2O6N1mULoxr/Xb5mrBHh3xg7TfcgnMLjfMO1dzBVTr+8+Yk86B3HejskpLL4MdnnUv+22vAYUBD1MC9PXgZHpUw4z67wC5
Y9zdY6q7oG1+xd6JxnoQuS/oXMvDJpD98ca9ZYkt4MyDiNq28XdA1JWjB4oeNwHv/RfKlzS2gS1TF54mvTuAR/WeisJpd0FK
962QST2PgXtJaIbOpwP4ziuRvHe/E9SXeMnLk7tBXdH6hrlBXeBo7jset5FdI7sov9jQC3yjXmruWNoDVoRf2tMhewROLdee
rL5EwCKoKf51eQ/oO/2Nbl9SH6hkMgMsBSKYW2bpMn/VD9rBZ1lW+zJxM9OVT8G+lvCQpUtEcJVP7qGzOgyu9r+QEbN/HNx6
c6FvCrIf/PHAlG01JAyu9ehtUrvBVV+8lVTsQcF2r76mdT+RsOiDNzlJnzucVtsTNeOEHO6c8+j5m4cksOUW+HLqQU+ovV6W
SJyUwzOH8/56LdIN+v8eUzdD6gW/Lv28+YX+8fAX92vVaa+4weEIJnF02mxK8DHzAs36OssdUjbaxJ/ZOXZcrEHP0LlMErI6
zu5ilTWKYycO1ckBB8nHx660aaNb+sAogVYv7jgfiRESke1UjoskOC5BR0XKetuPgVWXjwfltYb7VxGpYfH3/YKqkBTVhEYe
tQFnperMbC36D8HwfyGQphMsrueUXqw807B2rirbqEPKv7iK3z7sMwNWg4mhBzznO8lZKq/bGDve5qE36DS0HlWRxVVBfvfj
w1IJVsQYsrlUTpusNqdt5cL+A6l7Gro=
"""


def fresh():
    models = [preq.KT(), preq.Markov(), preq.LZ78(), preq.CTW(2, 2), preq.CTW(2, 17)]
    for model in models:
        model.update(PAST)
    stream = preq.FlowStream(2, 1)
    stream.update(PAST, PAST[::-1])
    return models, stream, preq.context_tree(PAST, 2)


def test_version_one_still_opens_and_resumes():
    old_models, old_stream, old_tree = pickle.loads(zlib.decompress(base64.b64decode(STORED)))
    models, stream, tree = fresh()
    for old, new in zip(old_models, models, strict=True):
        assert (old.predict_update([1, *PAST]) == new.predict_update([1, *PAST])).all()
        assert old.log2_prob == new.log2_prob
    for one in (old_stream, stream):
        one.update(PAST[1:], PAST[:-1])
    assert old_stream.running.equals(stream.running)
    assert repr(old_tree) == repr(tree)


# The state of `CTW(2, 2)` after PAST, a restart and a 1, from when a restart awaited a context.
RESTARTED = """
eNrrDAhyDeQsKEpNyUwuyS9iZGZgYmIAgw/7gWw2NgY2tRUFf8PLFey/aDR0/fj33p4BBZg4QGhNKC3nwMg2zayrdp6os33R
3IQZVr/RdehAVUrBdTCxQVgP7FFpGJBB0/HAnpmADgUHVHE5BxaS7WAlWQfj9///C0/fSIUr7MitWQQAkhUyKg==
"""


def test_a_model_stored_just_after_a_restart_still_awaits_its_context():
    model = preq.CTW(2, 2)
    model._state = State(zlib.decompress(base64.b64decode(RESTARTED)))
    assert model.code_lengths([0, 0, 1]).tolist() == [0, 0.10739460367003029, 0.0933810692794792]


@pytest.mark.parametrize(
    ("model", "code"),
    [(preq.CTW(2, 4), "f1018a95577aa91636"), (preq.Markov(2, 2), "f1018a9569bb01d4")],
)
def test_version_one_codes_of_a_restarted_model_still_decode(model, code):
    model.update(PAST)
    model.restart()
    symbols = PAST[1:] * 3
    for one in (bytes.fromhex(code), preq.encode_symbols(symbols, model)):
        assert preq.decode_symbols(one, model).tolist() == symbols
