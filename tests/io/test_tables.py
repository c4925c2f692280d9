import csv
import gzip
import io

import polars as pl
import pytest
from hypothesis import given, settings, strategies as st
from snpcore import InputError
from snpcore.io.tables import read_chunks, read_list, read_table

CLEAN = "IID,status,bmi\n02003,case,22.5\n1e5,control,31\ntsk_0,NA,19\n"
ROWS = [("02003", "case", "22.5"), ("1e5", "control", "31"), ("tsk_0", "NA", "19")]
LINES = CLEAN.splitlines()

SAVED = {
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "spaces": CLEAN.replace(",", " "),
    "runs of spaces": "".join(f"  {line.replace(',', '   ')} \n" for line in LINES),
    "tabs and spaces": "".join(line.replace(",", " ", 1).replace(",", "\t") + "\n" for line in LINES),
    "lined up with tabs": CLEAN.replace(",", "\t").replace("1e5\t", "1e5\t\t"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "BOM": "\ufeff" + CLEAN,
    "no last line end": CLEAN.strip(),
    "blank rows": "\n\n" + CLEAN.replace("\n", "\n\n  \n,,\n"),
    "title": "Myopia study, wave 2\n\n" + CLEAN,
    "padded title": "Myopia study,,\nExported,2024,\n,,\n" + CLEAN,
    "title over spaces": "The myopia study of 2024\n" + CLEAN.replace(",", " "),
    "group names": "Who,What,Measures\n" + CLEAN,
    "remarks": "# made by hand\n##v2\n" + CLEAN + "# the end\n",
    "hash header": "#" + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "quotes": "".join('"' + line.replace(",", '","') + '"\n' for line in LINES),
    "space after comma": CLEAN.replace(",", ", "),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator in rows": CLEAN.replace("\n", ",\n").replace("bmi,", "bmi"),
    "code fence": f"```csv\n{CLEAN}```\n",
    "gzip": gzip.compress(CLEAN[:20].encode()) + gzip.compress(CLEAN[20:].encode()),
}


@pytest.mark.parametrize("how", SAVED)
def test_every_way_of_saving_gives_the_clean_table(save, how):
    table = read_table(save("t.txt", SAVED[how]), ["iid"])
    assert (table.columns, table.frame.rows()) == (["IID", "status", "bmi"], ROWS)


@pytest.mark.parametrize("how", ["tabs", "title", "padded title", "hash header"])
def test_a_header_is_found_without_known_names(save, how):
    assert read_table(save("t.txt", SAVED[how])).frame.rows() == ROWS


def test_known_names_outweigh_prose(save):
    text = "A gene map\nMade in May\nGene\tLocus\nCFH\t1q31\nAll rights reserved\nSee the terms\n"
    assert read_table(save("t.txt", text), ["gene", "locus"]).frame.row(0) == ("CFH", "1q31")


def test_no_header(save):
    table = read_table(save("t.txt", CLEAN.split("\n", 1)[1]), ["iid"])
    assert (table.has_header, table.frame.rows()) == (False, ROWS)


def test_a_value_that_is_also_a_known_name_is_no_header(save):
    table = read_table(save("t.txt", "a,healthy\nb,patient\nc,patient\n"), ["patient"])
    assert (table.has_header, len(table)) == (False, 3)


def test_row_names_as_r_writes_them(save):
    table = read_table(save("t.txt", '"IID" "age"\n"1" "a b" 50\n"2" "c" 61\n'), ["iid"])
    assert table.frame.select("IID", "age").rows() == [("a b", "50"), ("c", "61")]


def test_workbook(tmp_path):
    xlsxwriter = pytest.importorskip("xlsxwriter")
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        book.add_worksheet("empty")
        book.add_worksheet("cover").write("A1", "Exported in May")
        sheet = book.add_worksheet()
        sheet.write("B1", "A title")
        for at, row in enumerate(
            [("IID", "status", "bmi"), ("02003", True, 22.5), (1234567890123, False, 31)]
        ):
            sheet.write_row(at + 2, 1, row)
    table = read_table(tmp_path / "t.xlsx", ["iid"])
    assert table.frame.rows() == [("02003", "true", "22.5"), ("1234567890123", "false", "31")]
    assert table.lines.to_list() == [4, 5]


def test_frames():
    pandas = pytest.importorskip("pandas")
    columns = {"IID": ["02003", " b"], "code": [1.0, None]}
    indexed = pandas.DataFrame(columns).set_index("IID")
    for source in (columns, pl.DataFrame(columns), pl.LazyFrame(columns), pandas.DataFrame(columns), indexed):
        assert read_table(source).frame.rows() == [("02003", "1"), ("b", None)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (gzip.compress(CLEAN.encode())[:-9], "cut off"),
        (b"PK\3\4 no workbook", "not a workbook"),
        (CLEAN + "d,case,1,024.5\n", "line 5: this row has more"),
        ("IID age bmi\na 50 22\nb 31\nc 40 20\n", "line 3: this row has fewer"),
    ],
)
def test_a_broken_file_is_named(save, content, message):
    with pytest.raises(InputError, match=f"t.txt.*{message}"):
        read_table(save("t.txt", content), ["iid"])


def test_lines_count_blank_rows_and_breaks_inside_cells(save):
    table = read_table(save("t.csv", 'Title\n\nIID,note,x\na,"one,\ntwo",1\n\nb,5\'11",oops\n'), ["iid"])
    assert table.frame["note"].to_list() == ["one,\ntwo", "5'11\""]
    with pytest.raises(InputError, match="line 7: 'oops' in column x is not a number"):
        table.numbers("x")


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1.5", "2E+01", "NA", "n/a", "NaN", "."], [1.5, 20, None, None, None, None]),
        (["1,5", "1,234", "7"], [1.5, 1.234, 7]),
        (["1,234", "12"], None),
        (["1,5", "2.5"], None),
        (["1.024,25", "2,5"], [1024.25, 2.5]),
        (["#DIV/0!", "2"], None),
    ],
)
def test_numbers(cells, numbers):
    table = read_table({"x": cells})
    if numbers:
        assert table.numbers("x").to_list() == numbers
    else:
        with pytest.raises(InputError, match=r"row 1.*not a number"):
            table.numbers("x")


def test_integers():
    assert read_table({"x": ["12.0", "1e5", "NA"]}).integers("x").to_list() == [12, 100_000, None]
    with pytest.raises(InputError, match=r"row 2.*whole"):
        read_table({"x": ["1", "1.5"]}).integers("x")


def test_columns_are_found_in_any_spelling(save):
    table = read_table(
        save("t.csv", "x,Sample ID ,P.VALUE\n1,a,2\n"), ["sample_id", "p value"], only_known=True
    )
    assert (table.find("nope", "sample_id"), len(table.columns)) == ("Sample ID", 2)
    with pytest.raises(InputError, match=r"no column named 'beta'.*'P.VALUE'"):
        table.require("beta")


def test_chunks_make_up_the_table(save):
    path = save("t.txt", "Title\nsnp other p\n" + "".join(f"rs{i} x {i}\n\n" for i in range(500)))
    chunks = list(read_chunks(path, ["snp", "p"], chunk_bytes=999))
    whole = read_table(path, ["snp", "p"], only_known=True)
    assert len(chunks) > 5
    assert pl.concat(chunk.frame for chunk in chunks).equals(whole.frame)
    assert pl.concat(chunk.lines for chunk in chunks).equals(whole.lines)


@pytest.mark.parametrize(
    "text",
    [
        "CFH\nARMS2\nC3\nCFH\n",
        "CFH, ARMS2, C3",
        "CFH ARMS2\r\nC3\r\n",
        "CFH\tARMS2\tC3\n",
        "# mine\nCFH\n\nARMS2\nC3\n",
        '"Gene"\n"CFH"\n"ARMS2"\n"C3"\n',
        "score,gene\n1,CFH\n2,ARMS2\n3,C3\n",
        "CFH 0.1\nARMS2 0.2\nC3 0.3\n",
        "My favourite genes\n\ngene\nCFH\nARMS2\nC3\n",
    ],
)
def test_lists(save, text):
    assert read_list(save("l.txt", text), ["gene"]) == ["CFH", "ARMS2", "C3"]


def test_a_word_above_numbers_stays_in_a_list(save):
    assert read_list(save("l.txt", "CFH\n718\n629\n"), ["gene"]) == ["CFH", "718", "629"]


CELLS = st.text('ab1 ,;\t\n"é', max_size=6).map(lambda text: f"x{text}y")


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    st.lists(st.tuples(CELLS, CELLS, CELLS), min_size=1, max_size=5), st.sampled_from(",;\t"), st.booleans()
)
def test_what_the_csv_module_writes_is_read_back(tmp_path_factory, rows, separator, quote_all):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, quoting=csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL)
    writer.writerows([("IID", "a", "b"), *rows])
    (path := tmp_path_factory.getbasetemp() / "written.csv").write_bytes(text.getvalue().encode())
    assert read_table(path, ["iid"]).frame.rows() == rows


@settings(max_examples=400, deadline=None, derandomize=True)
@given(
    st.lists(st.sampled_from([*b'a1 ,;\t\n\n\r"#\0\xff\x1e']), max_size=30).map(bytes),
    st.sampled_from([None, True, False]),
)
def test_any_bytes_give_a_table_or_a_message(tmp_path_factory, content, header):
    (path := tmp_path_factory.getbasetemp() / "any.csv").write_bytes(content)
    try:
        table = read_table(path, ["a"], header=header)
        assert len(table.lines) == len(table)
        assert None not in read_list(path, ["a"])
    except InputError as error:
        assert "any.csv" in str(error) and "\n" not in str(error)
