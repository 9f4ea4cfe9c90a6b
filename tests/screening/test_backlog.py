import math

import pytest

from exudask.screening.backlog import batch_size
from exudask.store.rewrite import MAX_ROWS


def sizes(total, slots, seconds_each):
    """A job's batches, with two in flight a slot that finish in order."""
    given = []
    while waiting := total - sum(given):
        done = sum(given[: max(0, len(given) + 1 - 2 * slots)])
        given.append(min(waiting, batch_size(done, waiting, slots, seconds_each)))
    return given


@pytest.mark.parametrize("slots", [1, 2, 16])
@pytest.mark.parametrize("total", [400, 20_000])
@pytest.mark.parametrize("seconds_each", [0.005, 0.1, 5])
def test_batches_start_and_end_short_and_few_are_small(total, slots, seconds_each):
    given = sizes(total, slots, seconds_each)
    full = min(MAX_ROWS, int(90 / seconds_each))
    assert given[:slots] == [1] * slots
    assert max(given) <= full
    assert given[-1] <= 2 or given[-1] * seconds_each <= 0.5
    assert sum(size < full for size in given) <= 2 * math.log2(MAX_ROWS) * slots


def test_two_workers_share_a_handful_of_photographs():
    assert max(sizes(8, 2, 0.1)) <= 3
