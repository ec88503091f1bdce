"""ARFF, Parquet and xlsx."""

import sys

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from streamsim.data.reader import read_table
from streamsim.errors import InputError

ARFF = """% a comment
@RELATION 'two pumps'

@attribute 'flow rate'\tREAL % l/min
@attribute gear{3, 1, 'top, fast'}
@attribute day date "dd/MM/yyyy"
@attribute wear numeric
@data
"""
FRAME = pd.DataFrame(
    {
        "day": np.array(["2024-02-01T08:00", "NaT", "2024-02-03"], "datetime64[us]"),
        "pump": pd.Categorical(["on", None, "off"]),
        "temp": [1.234, np.nan, 3],
        "open": [True, False, True],
        "lab": [np.nan, 2, np.nan],
    }
)
INPUTS = FRAME.drop(columns="lab").astype({"open": float})


@pytest.mark.parametrize(
    "rows",
    [
        "1.5,'top, fast',01/02/2024,?\n\n% note\n0, 3, ?, 2 % worn\n",
        '1.5,"top, fast",01/02/2024,?,\n0,3,?,2,\n',
        "{0 1.5, 1 'top, fast', 2 01/02/2024, 3 ?}\n{3 2}\n",
    ],
    ids=["dense", "trailing commas", "sparse"],
)
def test_arff(write, rows):
    X, y = read_table(write(ARFF + rows, "pumps.arff"))
    expected = {
        "flow rate": [1.5, 0],
        "gear": pd.Categorical(["top, fast", "3"]),
        "day": np.array(["2024-02-01", "NaT"], "datetime64[us]"),
    }
    assert_frame_equal(X, pd.DataFrame(expected))
    np.testing.assert_equal(y.to_numpy(), [np.nan, 2])


def test_keel_names_its_inputs_and_outputs(write):
    attributes = "".join(f"@attribute {name} real[0.0, 9.0]\n" for name in "yabc")
    text = f"@relation k\n{attributes}@inputs a, b\n@outputs y\n@data\n" + "1, 2, <null>, 4\n" * 20
    X, y = read_table(write(text, "k.dat"))
    assert (list(X), y.name, y.sum()) == (["a", "b"], "y", 20)
    assert X["b"].isna().all()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ARFF + "1,3,?,2\nlow,3,?,2\n", "line 10: 'low' in column 'flow rate'"),
        (ARFF + "{9 1}\n", "line 9: '9 1' is not a column's index"),
        (ARFF + "{0 1\n", "line 9: a sparse row has no closing brace"),
        (ARFF.replace("@data", ""), "no @data line"),
        (ARFF.replace("numeric", "relational"), "line 7: the type 'relational'"),
        (ARFF.replace("numeric", "{low,high}") + "1,3,?,low\n", "target 'wear' holds text"),
    ],
)
def test_arff_refusals(write, text, message):
    with pytest.raises(InputError, match=message):
        read_table(write(text, "pumps.arff"))


def test_parquet_with_a_time_index(tmp_path):
    pytest.importorskip("pyarrow")
    FRAME.set_index("day").to_parquet(tmp_path / "log.parquet")
    X, y = read_table(tmp_path / "log.parquet")
    assert_frame_equal(X, INPUTS)
    assert y.equals(FRAME["lab"])


def test_parquet_durations_and_codes_with_blanks(tmp_path):
    pytest.importorskip("pyarrow")
    columns = {"age": pd.to_timedelta([2, 3], "min"), "code": pd.array([7, None]), "y": [1, 2]}
    pd.DataFrame(columns).to_parquet(tmp_path / "log.parquet")
    X, _ = read_table(tmp_path / "log.parquet", categories="code")
    assert (X["age"].tolist(), list(X["code"].cat.categories)) == ([120, 180], ["7"])


def test_workbook_with_notes_and_a_title(tmp_path):
    pytest.importorskip("openpyxl")
    path = tmp_path / "log.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"a": [1], "b": [2]}).to_excel(book, sheet_name="Notes", index=False)
        FRAME.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
        book.sheets["Data"]["A1"] = "Plant report"
    X, y = read_table(path)
    assert_frame_equal(X, INPUTS)
    assert y.equals(FRAME["lab"])
    assert read_table(path, sheet="notes")[1].tolist() == [2]
    with pytest.raises(InputError, match="the sheets are Notes, Data"):
        read_table(path, sheet="May")


@pytest.mark.parametrize(("name", "library"), [("a.parquet", "pyarrow"), ("a.xlsx", "openpyxl")])
def test_damaged_file_and_missing_extra(write, monkeypatch, name, library):
    pytest.importorskip(library)
    path = write("a,y\n1,2\n", name)
    with pytest.raises(InputError, match="cannot read it as"):
        read_table(path)
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(InputError, match="`formats` extra"):
        read_table(path)
