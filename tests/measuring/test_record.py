import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trustbook.errors import TrustbookError
from trustbook.measuring.experiment import Outcome, seeds_of, seeds_shifted_by
from trustbook.measuring.measurement import Measurement, record_fields, stored_measurement
from trustbook.measuring.record import Provenance, Record
from trustbook.measuring.resume import Checkpoints

HOW = Provenance(code="c", seeds=[0], seconds=1, peak_memory_mb=1, environment={})


def experiment(inputs, seed): ...


def through_json(rows, exhibits):
    fields = record_fields({"experiment": Measurement(pd.DataFrame(rows), exhibits, HOW)})
    empty = {"parameters": {}, "environment": {}, "data": [], "models": []}
    text = Record(chapter="", profile="", **empty, **fields).model_dump_json()
    return Record.model_validate_json(text)


COLUMNS = {"x": st.floats(), "n": st.integers(-9, 9), "yes": st.booleans(), "arm": st.text("NAé,")}


@given(st.lists(st.fixed_dictionaries({"seed": st.just(0)}, optional=COLUMNS), min_size=1))
def test_rows_come_back_as_they_were_measured(rows):
    stored = stored_measurement(through_json(rows, {}), experiment)
    pd.testing.assert_frame_equal(stored.rows, pd.DataFrame(rows), check_exact=True)


def test_exhibits_keep_their_type_and_shape():
    exhibits = {"a b": np.float32([[np.nan, 1]]), "text": np.array(["é"]), "count": np.array(3)}
    stored = stored_measurement(through_json([{"seed": 0}], exhibits), experiment)
    for name, own in exhibits.items():
        np.testing.assert_array_equal(stored.exhibits[name], own, strict=True)


def test_an_exhibit_that_would_need_a_pickle_is_refused():
    with pytest.raises(TypeError, match="'things' holds Python objects"):
        through_json([{"seed": 0}], {"things": np.array([{}])})


@pytest.mark.parametrize("length", [3, 40, 200])
def test_damaged_exhibits_are_named(length):
    record = through_json([{"seed": 0}], {"x": np.arange(99)})
    record.exhibits["experiment"] = record.exhibits["experiment"][:length]
    with pytest.raises(TrustbookError, match="exhibits of experiment are damaged"):
        stored_measurement(record, experiment)


def test_shifted_seeds_are_the_ones_that_are_run():
    assert seeds_of(experiment, 100, 2) == [100, 101]
    assert seeds_of(seeds_shifted_by(500)(lambda inputs, seed: None), 100, 2) == [600, 601]


def test_a_checkpoint_damaged_at_any_byte_is_whole_or_is_done_again(tmp_path):
    kept, outcome = Checkpoints(tmp_path), Outcome([{"x": 1.5}], {"y": np.array(2)})
    kept.save("part", outcome)
    whole = (tmp_path / "part.npz").read_bytes()
    assert kept.keep("part", pytest.fail) == outcome
    for place in range(len(whole)):
        damaged = whole[:place] + bytes([whole[place] ^ 255]) + whole[place + 1 :]
        (tmp_path / "part.npz").write_bytes(damaged)
        assert kept.keep("part", lambda: outcome) == outcome
