import subprocess
import sys
import threading
from itertools import count

import numpy as np
import pytest

from loaders import Batching, Corpus, Field, Loader
from loaders.batching import collate
from loaders.batching.prefetch import prefetch
from tests.training.helpers import mixed_corpus


def threads():
    return [thread for thread in threading.enumerate() if thread.name.startswith("batchlens-prefetch")]


def test_it_runs_ahead_by_its_depth_and_no_further():
    made, third = [], threading.Event()

    def source():
        for item in count():
            made.append(item)
            if item == 3:
                third.set()
            yield item

    items = prefetch(source(), 3)
    assert next(items) == 0
    assert third.wait(30)
    threads()[0].join(0.1)
    items.close()
    assert made == [0, 1, 2, 3]
    assert not threads()


@pytest.mark.parametrize("depth", [0, 4])
def test_the_good_batch_arrives_and_then_the_original_error(monkeypatch, depth):
    failure, pick = OSError("the disk is gone"), Field.pick

    def fail_past_the_first_example(field, rows):
        if rows.any():
            raise failure
        return pick(field, rows)

    monkeypatch.setattr(Field, "pick", fail_past_the_first_example)
    corpus = Corpus.from_sequences(feats=[np.ones((2, 3))] * 5)
    loader = Loader(corpus, Batching(batch_size=1, shuffle=False), prefetch=depth)
    batches = iter(loader)
    assert next(batches)["index"].tolist() == [0]
    with pytest.raises(OSError, match="disk") as caught:
        next(batches)
    assert caught.value is failure
    assert loader.state_dict()["step"] == 1
    assert not threads()


def test_no_thread_outlives_a_loop_that_ends_or_breaks(monkeypatch):
    monkeypatch.setattr(collate, "_WINDOW_BYTES", 1)
    loader = Loader(mixed_corpus(), Batching(batch_size=2))
    for _ in loader:
        assert threads()
        break
    assert not threads()
    list(loader)
    assert not threads()


def test_a_script_can_end_in_the_middle_of_an_epoch():
    script = (
        "from itertools import count; from loaders.batching.prefetch import prefetch;"
        "items = prefetch(count(), 2); next(items)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60, check=False)
    assert (done.returncode, done.stderr) == (0, b"")
