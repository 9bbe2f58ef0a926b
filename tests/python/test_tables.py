"""Reading files: each way of writing a table must give the values that were written."""

import csv
import gzip
import io
import re
from datetime import date, datetime, timedelta

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from lusi.tables import (
    ReadOptions,
    Roles,
    Schema,
    TableError,
    delimited,
    open_for_model,
    read_training,
    write_table,
)

ROWS = 40
DAY = 86_400
_random = np.random.default_rng(0)
AGE = _random.integers(20, 80, ROWS)
INCOME = _random.uniform(-5000, 90000, ROWS).round(2)
CITY = _random.choice(["New York", "Paris", "Zürich"], ROWS)
LABEL = _random.choice(["no", "yes"], ROWS)
HEADER = ["age", "income", "city", "y"]
CELLS = [list(map(str, row)) for row in zip(AGE, INCOME, CITY, LABEL, strict=True)]
VALUES = np.column_stack([AGE, INCOME, np.unique(CITY, return_inverse=True)[1]])


def text(rows=None, separator=",", **options):
    buffer = io.StringIO()
    writer = csv.writer(buffer, delimiter=separator, lineterminator="\n", **options)
    writer.writerows([HEADER, *CELLS] if rows is None else rows)
    return buffer.getvalue()


def with_income(spell, separator=","):
    return text([HEADER, *([a, spell(float(x)), c, y] for a, x, c, y in CELLS)], separator)


def with_column(name, cells):
    return text([[name, *HEADER], *([cell, *row] for cell, row in zip(cells, CELLS, strict=True))])


def with_line(number, line):
    lines = text().splitlines()
    return "\n".join([*lines[: number - 1], line, *lines[number - 1 :]]) + "\n"


@pytest.fixture
def save(tmp_path):
    def save(content):
        path = tmp_path / "table"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read(save):
    def read(content, target="y", options=None, **roles):
        with read_training(save(content), options or ReadOptions(), Roles(target, **roles)) as data:
            return data, data.whole()

    return read


@pytest.fixture
def read_for(save):
    def read_for(data, content, **options):
        schema = Schema.from_metadata(data.schema.to_metadata())
        with open_for_model(save(content), ReadOptions(**options), data.columns, schema) as rows:
            return [rows.table(cells) for cells in rows.blocks], rows

    return read_for


def workbook(*sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets:
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def parquet(**columns):
    pyarrow.parquet.write_table(pa.table(columns), buffer := io.BytesIO())
    return buffer.getvalue()


TYPED = [HEADER, *([int(a), float(x), c, y] for a, x, c, y in CELLS)]
SWAP_MARKS = str.maketrans(",.", ".,")
ARFF = (
    "% A comment\n@RELATION people\n@attribute age integer [20, 80]\n@ATTRIBUTE 'income' REAL\n"
    "@attribute city {'New York', Paris, Zürich}\n@attribute y {no,yes}\n@data\n% another\n"
)
SPELLINGS = {
    "plain": text(),
    "semicolons": text(separator=";"),
    "tabs": text(separator="\t"),
    "bars": text(separator="|"),
    "aligned": "".join(f'{a:>5} {x:>12}\t"{c}"   {y}\n' for a, x, c, y in [HEADER, *CELLS]),
    "all quoted": text(quoting=csv.QUOTE_ALL),
    "single quotes": text(quoting=csv.QUOTE_ALL, quotechar="'"),
    "space after commas": text().replace(",", ", "),
    "space before quotes": text(quoting=csv.QUOTE_ALL).replace(",", ", "),
    "Windows": "\ufeff" + text().replace("\n", "\r\n"),
    "old Mac": text().replace("\n", "\r"),
    "no last line end": text().rstrip(),
    "gzip": gzip.compress(text().encode()),
    "title": "Survey of 2024\n\n" + text(),
    "padded title": "Survey,,,\nRows:,40,,\n,,,\n" + text(),
    "comments": "# made by hand, twice\n" + with_line(9, "# checked"),
    "code fence": "```csv\n" + text() + "```\n",
    "sep line": "sep=;\n" + text(separator=";"),
    "group names": "Person,Person,Person,Result\n" + text(),
    "units": with_line(2, "years,EUR,,"),
    "empty rows": with_line(5, "\n   ") + ",,,\n\n",
    "repeated header": with_line(20, ",".join(HEADER)),
    "totals": text() + "Total,123456.7,,\n",
    "closing separators": text().replace("\n", ",\n"),
    "closing separators in the data": text([HEADER, *([*row, ""] for row in CELLS)]),
    "R row names": text([HEADER, *([f"r{i}", *row] for i, row in enumerate(CELLS))]),
    "pandas index": with_column("", range(ROWS)),
    "no header": text(CELLS),
    "decomposed accents": text().replace("ü", "u\u0308"),
    "decimal comma": with_income(lambda x: str(x).replace(".", ","), ";"),
    "quoted decimal comma": with_income(lambda x: str(x).replace(".", ",")),
    "thousands commas": with_income("{:,}".format),
    "thousands points": with_income(lambda x: f"{x:,}".translate(SWAP_MARKS), ";"),
    "thousands spaces": with_income(lambda x: f"{x:,}".replace(",", "\u00a0")),
    "exponents": with_income("{:.8e}".format),
    "minus sign": with_income(lambda x: str(x).replace("-", "\u2212")),
    "accounting": with_income(lambda x: f"(${-x:,})" if x < 0 else f"${x:,}"),
    "unit": with_income("{} EUR".format),
    "xlsx": workbook(("Data", TYPED)),
    "xlsx with notes": workbook(("Notes", [["Read me"]]), ("Data", [["Survey"], [], *TYPED])),
    "parquet": parquet(age=AGE, income=INCOME, city=pa.array(CITY).dictionary_encode(), y=LABEL),
    "arff": ARFF + "".join(f"{a}, {x}, '{c}', {y}\n" for a, x, c, y in CELLS),
    "sparse arff": ARFF
    + "".join(f"{{0 {a}, 1 {x}, 2 '{c}'{', 3 yes' * (y == 'yes')}}}\n" for a, x, c, y in CELLS),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_every_spelling_gives_the_same_table(name, read, read_for):
    data, block = read(SPELLINGS[name], "4" if name == "no header" else "y")
    assert_array_equal(block.table.values, VALUES)
    assert data.columns[2].levels == ("New York", "Paris", "Zürich")
    assert_array_equal(np.array(data.classes)[block.targets], LABEL)

    trained, _ = (data, None) if name == "unit" else read(text())
    options = {"header": False} if name == "no header" else {}
    if name == "accounting":
        trained = data
    tables, _ = read_for(trained, SPELLINGS[name], **options)
    assert_array_equal(tables[0].values, VALUES)


@pytest.mark.parametrize("name", ["title", "padded title", "group names", "units", "sep line"])
def test_the_header_is_found_without_a_name_to_look_for(name, read):
    data, block = read(SPELLINGS[name], "4")
    assert data.schema.file_columns == HEADER
    assert_array_equal(block.table.values, VALUES)


@pytest.mark.parametrize("header", [["0", "1", "2", "3"], ["400", "410", "420", "class"]])
def test_numbers_can_be_column_names(header, read):
    data, _ = read(text([header, *([x, x, a, int(y == "yes")] for a, x, _, y in CELLS)]), "4")
    assert (data.rows, data.schema.file_columns) == (ROWS, header)


def test_a_table_of_words_has_a_header_only_if_the_first_row_is_unlike_the_rest(read):
    words = [row[2:] for row in CELLS]
    assert read(text(words), "2")[0].rows == ROWS
    assert read(text([["city", "y"], *words]), "2")[0].rows == ROWS


def test_doubled_tabs_are_one_separator_but_an_empty_cell_is_not(read):
    assert read("1\t2\ta\n3\t\t4\tb\n" + "5\t6\ta\n" * 9, "3")[1].table.values[1].tolist() == [3, 4]
    assert read("1\t2\ta\n3\t\tb\n" + "5\t6\ta\n" * 9, "3")[0].missing_cells == 1


def test_libsvm(read, read_for):
    data, block = read("+1 1:0.5 3:-2 \n-1 qid:4 2:1e-3 # note\n\n+1\n", None)
    assert data.classes == ("-1", "+1")
    assert block.table.values.tolist() == [[0.5, 0, -2], [0, 0.001, 0], [0, 0, 0]]
    assert read_for(data, "0 2:7\n")[0][0].values.tolist() == [[0, 7, 0]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("age,income,y\n", "no rows"),
        ("y\n1\n2\n", "only one column.*--separator"),
        (text().replace(",y\n", ",label\n"), "--target y is not one of the 4 columns: 'age'"),
        (text().encode("utf-16"), "--encoding utf-16"),
        (text().encode("cp1252"), "--encoding cp1252"),
        (gzip.compress(text().encode())[:-30], "gzip file is damaged"),
        (SPELLINGS["parquet"][:-30], "Parquet file is damaged"),
        (SPELLINGS["xlsx"][:-30], "not a workbook"),
        (workbook(("A", TYPED), ("B", TYPED)), "'A', 'B'.*--sheet"),
        (with_line(7, "31,5.5,Paris"), "line 7 has 3 cells where the table has 4"),
        (with_line(7, "31,5,5,Paris,no"), "line 7 has 5 cells"),
        (with_line(7, '31,5.5,Paris,"no'), "line 7: a quote"),
        (with_line(7, "31,about 5,Paris,no"), "line 7, column 'income': 'about 5' is not a number"),
        (with_line(7, '31,"5,5",Paris,no'), "line 7, column 'income': '5,5'"),
        (with_line(7, "31,inf,Paris,no"), "line 7, column 'income': 'inf'"),
        (with_line(7, '1,2,"a\nb",no\n\nx,2,a,no'), "line 10, column 'age'"),
        ("x;y\n1,234;a\n2,500;b\n", "'1,234' could have decimals or thousands; add --decimal"),
        ("x,y\n01/02/2024,a\n03/04/2024,b\n", "day or the month; add --date-order"),
        ("x,y\n2024-01-31,a\n2024-02-30,b\n2024-03-01,b\n", "'2024-02-30' is not a date"),
        (with_column("y", LABEL), "columns 1 and 5 are both named 'y'"),
        ("id,y\n1,a\n2,b\n", "no column is left.*--keep"),
        ("1 1:2\n0 2:x\n", "line 2 is not LIBSVM"),
        ("1 1:2\n0 9000000000:1\n", "line 2: indices"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_errors_name_the_cause(content, message, read):
    with pytest.raises(TableError, match=message):
        read(content)


def test_the_options_that_errors_suggest_work(read):
    def first_column(content, **options):
        return read(content, options=ReadOptions(**options))[1].table.values[:, 0].tolist()

    assert first_column(text().encode("utf-16"), encoding="utf-16") == AGE.tolist()
    assert first_column(workbook(("A", TYPED[:5]), ("B", TYPED)), sheet="b") == AGE.tolist()
    assert first_column("x;y\n1,234;a\n2,500;b\n", decimal=",") == [1.234, 2.5]
    assert first_column("x;y\n1,234;a\n2,500;b\n", decimal=".") == [1234, 2500]
    assert first_column("x,y\n01/02/1970,a\n02/01/1970,b\n", date_order="mdy") == [DAY, 31 * DAY]
    assert_array_equal(
        first_column("x,y\n1,a\nlost,b\n-9.0,b\n", missing=["lost", "-9"]), [1, np.nan, np.nan]
    )


def test_other_columns_settle_an_unclear_decimal_mark(read):
    assert read("x;z;y\n1.234;0,5;a\n2.500;1,25;b\n")[1].table.values[:, 0].tolist() == [1234, 2500]
    assert read("x;z;y\n1,234;0,5;a\n2,500;1,25;b\n")[1].table.values[:, 0].tolist() == [1.234, 2.5]


@pytest.mark.parametrize(
    "form", ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y"]
)
def test_dates_are_seconds(form, read):
    days = 19_000 + 7 * AGE
    dates = [(date(1970, 1, 1) + timedelta(int(day))).strftime(form) for day in days]
    data, block = read(with_column("visit", dates))
    assert_array_equal(block.table.values[:, 0], DAY * days)
    assert list(data.schema.dates) == ["visit"]


def test_times_count_as_parts_of_a_day(read):
    cells = ["1970-01-02 06:00", "1970-01-02T08:00:00+02:00", "2 Jan 1970 6:00 am", "NA"]
    block = read(text([["t", "y"], *zip(cells, "abab", strict=True)]))[1]
    assert_allclose(block.table.values[:, 0] / DAY, [1.25, 1.25, 1.25, np.nan])
    block = read(parquet(t=[datetime(1970, 1, 2, 6), None], y=["a", "b"]))[1]
    assert_allclose(block.table.values[:, 0] / DAY, [1.25, np.nan])


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("n", range(1, ROWS + 1)),
        ("n", _random.permutation(ROWS)),
        ("n", np.cumsum(AGE)),
        ("PatientID", np.repeat(1000 + AGE[:20] * np.arange(20), 2)),
        ("order_no", _random.choice(10**6, ROWS)),
        ("who", [f"Person {chr(65 + i)}" for i in range(ROWS)]),
    ],
)
def test_identifiers_are_left_out_unless_kept(name, cells, read):
    data, block = read(with_column(name, cells))
    assert list(data.left_out) == [name]
    assert_array_equal(block.table.values, VALUES)
    assert read(with_column(name, cells), keep=[name])[0].columns[0].name == name


@pytest.mark.parametrize(
    ("name", "cells"),
    [("paid", _random.choice(10**6, ROWS)), ("age2", np.sort(AGE)), ("x", np.sort(INCOME))],
)
def test_measurements_are_not_identifiers(name, cells, read):
    assert read(with_column(name, cells))[0].left_out == {}


def test_codes_are_categories_with_a_note(read):
    data, _ = read(with_column("doors", ["2", "3", "4", "5more"] * 10))
    assert data.columns[0].levels == ("2", "3", "4", "5more")
    assert "'doors'" in data.notes[0]
    assert read(with_column("store_id", [7, 10, 8, 9] * 10))[0].columns[0].levels == (
        "7",
        "8",
        "9",
        "10",
    )


def test_spellings_of_a_label_are_one_class(read):
    labels = ["Yes", "yes", " yes", "no", "No.", "no", "", "NA", "None"]
    data, block = read(text([["x", "y"], *([0.5, label] for label in labels)]))
    assert data.classes == ("None", "no", "yes")
    assert block.targets.tolist() == [2, 2, 2, 1, 1, 1, 0]
    assert data.unlabelled_rows == 2
    assert any("2 rows" in note and "'NA'" in note for note in data.notes)


def test_numeric_labels_sort_by_value_and_keep_their_spelling(read):
    assert read("x,y\n.5,10\n.5,+7\n.5,-1\n.5,+7\n.5,7.0\n")[0].classes == ("-1", "+7", "10")


def test_case_is_kept_where_it_has_a_meaning(read):
    assert len(read(with_column("gene", ["AA", "Aa", "aa", "Aa"] * 10))[0].columns[0].levels) == 3
    assert read("x,y\n.5,a\n.5,A\n", case_sensitive=True)[0].classes == ("A", "a")


def test_weights_and_groups_are_not_features(read):
    content = "x,w,g,y\n.1,2,p,a\n.2,0,q,b\n.3,1,p,a\n.4,1,,b\n.5,1,,b\n"
    data, block = read(content, weights="w", groups="g")
    assert [column.name for column in data.columns] == ["x"]
    assert block.weights.tolist() == [2, 0, 1, 1, 1]
    assert block.groups[0] == block.groups[2]
    assert len(set(block.groups)) == 4
    with pytest.raises(TableError, match=r"line 3, column 'w'.*negative"):
        read(content.replace(",0,", ",-1,"), weights="w")


def test_a_table_without_a_target_may_have_one_column(read):
    data, block = read("x\n0.5\n1.5\n", None, labelled=False)
    assert (data.classes, block.table.values.tolist()) == (None, [[0.5], [1.5]])


def test_small_blocks_give_the_same_table(read, monkeypatch):
    late = [""] * 300 + ["first\nsecond, third", "b"] * 50
    rows = [[*row, cell] for row, cell in zip(CELLS * 10, late, strict=True)]
    content = text([[*HEADER, "late"], *rows])
    whole, expected = read(content)
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 100)
    data, block = read(content)
    assert data.columns == whole.columns
    assert data.columns[3].levels == ("b", "first\nsecond, third")
    assert_array_equal(block.table.values, expected.table.values)
    assert_array_equal(block.lines, expected.lines)
    with pytest.raises(TableError, match="line 452, column 'age'"):
        read(content + "old,1,Paris,no,b\n")


def test_a_model_reads_columns_by_name_and_with_its_own_types(read, read_for):
    data, _ = read("Room No,when,x,y\n12,31/01/1970,.5,a\n12b,30/01/1970,.7,b\n")
    (table,), rows = read_for(data, "extra,X,when,room_no\nz,,01/02/1970,12\nz,NA,,14\n")
    assert_array_equal(table.values, [[0, 31 * DAY, np.nan], [2, np.nan, np.nan]])
    assert table.columns[0].levels == ("12", "12b", "14")
    assert rows.new_category_cells == {"Room No": 1}
    with pytest.raises(TableError, match="lacks: 'when', 'x'"):
        read_for(data, "Room No\n12\n")


def test_one_row_without_a_header_or_a_label(read, read_for):
    data, _ = read(text([[y, c] for *_, c, y in CELLS]), "1")
    assert read_for(data, "Paris\n")[0][0].values.tolist() == [[1]]


def test_an_empty_line_of_a_single_column_is_a_row(read, read_for):
    data, _ = read("x,y\n.1,a\n.2,b\n")
    assert_array_equal(read_for(data, "x\n1\n\n3\n\n")[0][0].values[:, 0], [1, np.nan, 3])


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(st.text("ab,;\t\"'\n\r =+-@1é", min_size=1), min_size=1, max_size=5), st.floats(0, 1)
)
def test_written_text_comes_back_and_is_never_a_formula(tmp_path_factory, cells, number):
    path = tmp_path_factory.mktemp("written") / "out.csv"
    with write_table(path, ["=name", "p"]) as write:
        write([pa.array(cells), pa.array([number] * len(cells))])
    with path.open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=name", "p"]
    for cell, (written, p) in zip(cells, rows, strict=True):
        assert float(p) == number
        is_number = re.fullmatch(r"\s*[-+](1+,?1*|,1+)\s*", cell)
        is_formula = re.match(r"\s*(=|[-+@].)", cell, re.DOTALL) and not is_number
        assert written == ("'" + cell if is_formula else cell)


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.text("12.,;\t \n\"'ay-:#%", max_size=40))
def test_any_text_is_read_or_refused(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_text(content)
    try:
        with read_training(path, ReadOptions(), Roles("1")) as data:
            assert data.whole().table.values.shape == (data.rows, len(data.columns))
    except TableError:
        pass


def test_libsvm_that_opens_with_a_row_of_zeros(tmp_path):
    (tmp_path / "t").write_text("0 \n1 1:2 2:3\n0 2:1\n")
    with read_training(tmp_path / "t", ReadOptions(), Roles()) as data:
        assert_array_equal(data.whole().table.values, [[0, 0], [2, 3], [0, 1]])


def test_lines_are_counted_through_cells_that_span_them(tmp_path):
    (tmp_path / "t").write_text('x,note,y\n1.5,"a\nb\n\nc",no\n\n2.5,d,yes\n3.5,"a\nb",no\n')
    with read_training(tmp_path / "t", ReadOptions(), Roles(target="y")) as data:
        assert data.whole().lines.tolist() == [2, 7, 8]


def test_dates_without_marks_and_a_very_long_cell(tmp_path):
    (tmp_path / "t").write_text(f"day,note,y\n19700102,{'a' * 200_000},no\n19700201,b,yes\n")
    with read_training(tmp_path / "t", ReadOptions(), Roles(target="y")) as data:
        assert data.whole().table.values[:, 0].tolist() == [DAY, 31 * DAY]
