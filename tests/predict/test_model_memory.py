import subprocess
import sys

import pytest

SCRIPT = """
import pickle, resource
from pathlib import Path
import numpy as np
import prequential as preq

noise = np.random.default_rng(0).integers(0, 16, (2, 400_000))
model, stream = preq.CTW(16, 12), preq.FlowStream(4, 12)
model.update(noise[0])
stream.update(*noise % 4)
used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 10_000_000,) * 2)
copies = [model.copy, stream.copy, lambda: model.sample(1)]
for call in [*copies, lambda: pickle.dumps(model), lambda: pickle.dumps(stream)]:
    try:
        kept = [call() for _ in range(9)]
    except preq.LimitError:
        print("refused")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on the address space")
def test_a_model_too_large_to_copy_is_refused_and_does_not_abort():
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert done.stdout.split() == ["refused"] * 5, done.stderr
