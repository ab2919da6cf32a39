import json

import numpy as np
import pytest

from loaders import Batching
from loaders.batching.settings import from_dict, parse_buckets, to_dict


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"batch_size": None}, "give batch_size or max_tokens"),
        ({"batch_size": 0}, "batch_size must be a whole number"),
        ({"batch_size": 2.5}, "not 2.5"),
        ({"batch_size": True}, "not True"),
        ({"pad_to_multiple": None}, "pad_to_multiple"),
        ({"buckets": 0}, "count of buckets"),
        ({"buckets": "10"}, "count of buckets"),
        ({"buckets": [5, 5]}, "strictly increase"),
        ({"shuffle": "no"}, "True or False"),
        ({"cost": "cubic"}, "'linear' or 'quadratic'"),
        ({"max_recurrence": 5}, "0.01 is 1%"),
        ({"max_recurrence": float("nan")}, "above 0"),
        ({"max_recurrence": 0.1, "shuffle": False}, "every batch recurs"),
        ({"max_recurrence": 0.1, "buckets": [5]}, "nothing to choose"),
        ({"max_recurrence": 0.1, "fixed_shapes": True}, "number of buckets"),
        ({"pack": 8, "buckets": 2}, "buckets does not apply"),
        ({"pack": 8, "max_tokens": 7}, "cannot hold one row"),
        ({"pack": 9, "pad_to_multiple": 8}, "must be a multiple"),
        ({"size": 3}, "no batch setting 'size'"),
    ],
)
def test_a_bad_setting_is_refused_by_name(settings, message):
    with pytest.raises(ValueError, match=message):
        from_dict({"batch_size": 2, **settings})


def test_settings_made_of_numpy_values_are_hashable_and_survive_json():
    batching = Batching(batch_size=np.int64(4), buckets=np.array([3, 9]), drop_last=np.True_)
    assert to_dict(batching) == {"batch_size": 4, "buckets": [3, 9], "drop_last": True}
    assert {from_dict(json.loads(json.dumps(to_dict(batching))))} == {batching}
    assert repr(batching) == "Batching(batch_size=4, buckets=[3, 9], drop_last=True)"


def test_a_lone_number_is_a_count_and_a_comma_makes_boundaries():
    assert [parse_buckets(text) for text in ("10", "10,", "10, 20", "")] == [10, (10,), (10, 20), None]
    with pytest.raises(ValueError, match="a count like 10"):
        parse_buckets("ten")
