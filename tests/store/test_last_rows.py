import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from exudask.store.snapshot import last_of_each_key

# Long keys that differ only at the start have one fingerprint.
TEXTS = st.sampled_from(["", " ", "é", "a", "a" + "x" * 16, "b" + "x" * 16, "é" * 9, None])
NUMBERS = st.sampled_from([0, -1, 2**62, None])


@settings(derandomize=True, deadline=None, database=None)
@given(st.tuples(st.lists(TEXTS), st.just("string")) | st.tuples(st.lists(NUMBERS), st.just("i8")))
def test_the_last_row_of_each_key_is_what_a_dict_keeps(case):
    keys, kind = case
    table = pa.table({"key": pa.chunked_array([keys[:3], keys[3:]], kind), "row": range(len(keys))})
    last = {key: row for row, key in enumerate(keys)}
    assert last_of_each_key(table)["row"].to_pylist() == sorted(last.values())
