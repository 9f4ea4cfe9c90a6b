import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from exudask.store.fingerprints import fingerprints
from exudask.store.snapshot import last_of_each_key

# Long keys that differ only at the start have one fingerprint.
TEXTS = st.sampled_from(["", " ", "é", "a", "a" + "x" * 256, "b" + "x" * 256, "é" * 9, None])
NUMBERS = st.sampled_from([0, -1, 2**62, None])


@settings(derandomize=True, deadline=None, database=None)
@given(st.tuples(st.lists(TEXTS), st.just("string")) | st.tuples(st.lists(NUMBERS), st.just("i8")))
def test_the_last_row_of_each_key_is_what_a_dict_keeps(case):
    keys, kind = case
    table = pa.table({"key": pa.chunked_array([keys[:3], keys[3:]], kind), "row": range(len(keys))})
    last = {key: row for row, key in enumerate(keys)}
    assert last_of_each_key(table)["row"].to_pylist() == sorted(last.values())


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.text("ab/é", max_size=40) | TEXTS), st.integers(0, 3))
def test_a_fingerprint_depends_on_its_text_alone(texts, skipped):
    together = fingerprints(pa.array(texts, pa.string())[skipped:]).tolist()
    assert together == [fingerprints(pa.array([each or ""]))[0] for each in texts[skipped:]]


def test_names_that_differ_in_a_few_digits_have_different_fingerprints():
    names = [f"/{n % 97:06d}/{n // 97:07d}/images/left-eye-macula.jpg" for n in range(100_000)]
    assert len(set(fingerprints(pa.array(names)))) == len(names)
