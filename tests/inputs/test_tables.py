"""Tables of labels and of paths, as spreadsheets save them."""

import datetime
from collections import Counter

import openpyxl
import pandas as pd
import pytest

from exudask.errors import UsageError
from exudask.inputs.discovery import discover
from exudask.inputs.labels import Label, read_labels
from exudask.inputs.tables import read_table

ROWS = [
    ["image", "exudates", "patient"],
    ["001.jpg", "yes", "0042"],
    ["Müller, A.jpg", "no", "NA"],
    ["c.jpg", "ungradable", "7"],
]


def text(rows=ROWS, separator=",", end="\n"):
    quoted = [[f'"{cell}"' if separator[0] in cell else cell for cell in row] for row in rows]
    return "".join(separator.join(row) + end for row in quoted)


def workbook(path, *sheets):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(path)


FORMS = {
    "plain.csv": text().encode(),
    "semicolons.csv": text(separator=";", end="\r\n").encode(),
    "tabs.tsv": text(separator="\t").encode(),
    "commas.txt": text().encode(),
    "spaced.csv": text(separator=", ").encode(),
    "old mac.csv": text(end="\r").encode(),
    "marked.csv": text().encode("utf-8-sig"),
    "unicode text.txt": text(separator="\t").encode("utf-16"),
    "separator line.csv": ("sep=;\n" + text(separator=";")).encode(),
    "blank rows.csv": text([[], ROWS[0], ["", "", ""], *ROWS[1:], []]).encode(),
    "title.csv": text([["Image", "", ""], ["Exported", "2024"], [], *ROWS]).encode(),
    "empty columns.csv": text([["", *row, "", ""] for row in ROWS]).encode(),
    "other case.CSV": text([[" IMAGE", "Exudates ", "Patient"], *ROWS[1:]]).encode(),
    "pasted together.csv": text([*ROWS[:2], ROWS[0], *ROWS[2:]]).encode(),
    "fenced.csv": f"```csv\n{text()}```\n".encode(),
    "total.csv": text([*ROWS, ["Total", "3"]]).encode(),
    "book.xlsx": lambda path: workbook(path, [["Notes"]], [["Clinic A"], [], *ROWS]),
    "columns.parquet": pd.DataFrame(ROWS[1:], columns=ROWS[0]).to_parquet,
}


@pytest.fixture(params=FORMS)
def table(request, tmp_path):
    content, path = FORMS[request.param], tmp_path / request.param
    content(path) if callable(content) else path.write_bytes(content)
    return path


@pytest.fixture
def written(tmp_path):
    def write(content, name="table.csv", files=()):
        for file in files:
            (tmp_path / file).parent.mkdir(exist_ok=True, parents=True)
            (tmp_path / file).write_bytes(b"photo")
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return str(tmp_path / name)

    return write


def test_every_form_gives_the_labels(table):
    assert [[each.name, each.label, *each.columns.values()] for each in read_labels(table)] == ROWS[
        1:
    ]


def test_every_form_gives_the_paths(table):
    for name, *_ in ROWS[1:]:
        (table.parent / name).write_bytes(b"photo")
    assert [
        (file.uri, file.size, file.columns, file.patient) for file in discover([str(table)])
    ] == [
        (str(table.parent / name), 5, {"exudates": label}, patient)
        for name, label, patient in ROWS[1:]
    ]


def test_typed_cells_read_as_they_are_shown(tmp_path):
    workbook(tmp_path / "t.xlsx", [["a", "b", "c", "d"], [7, 2.5, datetime.date(2024, 3, 9), True]])
    assert read_table(tmp_path / "t.xlsx").loc[2].tolist() == ["7", "2.5", "2024-03-09", "True"]
    pd.DataFrame({"a": [1.0, None], "b": ["x", "y"]}).to_parquet(tmp_path / "t.parquet")
    assert read_table(tmp_path / "t.parquet")["a"].tolist() == ["1", ""]


@pytest.mark.parametrize(
    ("number", "shown", "text"),
    [
        (42, "0000", "0042"),
        (12345, "0000", "12345"),
        (42, '"P-"000;@', "P-042"),
        (434765919, r"000\ 000\ 0000", "043 476 5919"),
        (42, "General", "42"),
        (1042, "#,##0.00", "1042"),
        (4.5, "00", "4.5"),
    ],
)
def test_identifiers_keep_the_zeros_that_a_sheet_shows(tmp_path, number, shown, text):
    book = openpyxl.Workbook()
    book.active.append(["patient"])
    book.active.cell(2, 1, number).number_format = shown
    book.save(tmp_path / "t.xlsx")
    assert read_table(tmp_path / "t.xlsx")["patient"].tolist() == [text]


def test_a_merged_cell_belongs_to_all_of_its_rows(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Image"], ["patient", "image"], [7, "a.jpg"], [None, "b.jpg"], [None, "c.jpg"]):
        book.active.append(row)
    book.active["A3"].number_format = "000"
    book.active.merge_cells("A1:B1")
    book.active.merge_cells("A3:A4")
    book.save(tmp_path / "t.xlsx")
    assert [file.patient for file in discover([tmp_path / "t.xlsx"])] == ["007", "007", ""]


def test_a_header_merged_over_two_rows(tmp_path):
    book = openpyxl.Workbook()
    for row in (["image", "exudates", "age"], [None, None, "years"], ["a", "yes", 50]):
        book.active.append(row)
    book.active.merge_cells("A1:A2")
    book.active.merge_cells("B1:B2")
    book.save(tmp_path / "t.xlsx")
    assert read_labels(tmp_path / "t.xlsx") == [Label("a", "yes", {"age": "50"}, 3)]


def test_a_zero_byte_in_a_file_url_is_one_rows_problem(written):
    [file] = discover([written("path\nfile:///%00/a.jpg\n")])
    assert file.problem == "no such file"


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        ("name,path\nLi,a.jpg\nSum,b.jpg", 2),
        ("name,path\nLi,a.jpg\nTotal,b.jpg", 2),
        ("name,path\nLi,a.jpg\nSum,17", 2),
        ("name,path\nLi,IM1\nSum,IM2", 2),
        ("name,exudates\nLi,1\nWu,0\nSum,1", 3),
        ("name,exudates\nLi,1\nWu,1\nSum,2", 2),
        ("name,path\nLi,a.jpg\nSum,1", 1),
        ("path,age\na.jpg,50\nSum:,50", 1),
        (",path,age\n,a.jpg,50\n,Total,1 patient", 1),
    ],
)
def test_a_total_is_dropped_but_not_a_patient_called_sum(written, content, rows):
    assert len(read_table(written(content))) == rows


def test_two_likely_sheets_are_ambiguous(tmp_path):
    workbook(tmp_path / "t.xlsx", ROWS, ROWS)
    with pytest.raises(UsageError, match="2 sheets"):
        read_labels(tmp_path / "t.xlsx")


def test_idrids_tables(written):
    grades = (
        "Image name,Retinopathy grade,Risk of macular edema ,,\r\nA,3,2,,\r\nB,2,0,,\r\nC,0,1,,\r\n"
    )
    labels = read_labels(written(grades))
    assert [each.label for each in labels] == ["yes", "no", "yes"]
    assert labels[0].columns == {"retinopathy grade": "3", "risk of macular edema": "2"}
    centres = read_labels(written("Image No,X- Coordinate,Y - Coordinate,,\nA,28,18,,\n,,,,\n"))
    assert centres == [Label("A", None, {"x- coordinate": "28", "y - coordinate": "18"}, 2)]


def test_the_published_tables(data):
    heimed = Counter(each.label for each in read_labels(data / "hei-med/labels.csv"))
    assert heimed == {"yes": 27, "no": 57}
    for name in ("grades", "disc_centres", "fovea_centres"):
        assert len(read_labels(data / f"idrid/grading/{name}.csv")) == 413


def test_a_reports_download(written):
    path = written("photo_id,source,exudates,marked_at,run\n0a1,a.jpg,no,today,net\n,b.jpg,yes,,\n")
    assert [(each.name, each.label) for each in read_labels(path)] == [
        ("0a1", "no"),
        ("b.jpg", "yes"),
    ]


@pytest.mark.parametrize(
    ("header", "values", "options"),
    [
        ("Has exudates?", ["TRUE", "false", ""], {}),
        ("hard_exudates", ["1.0", "0", "NA"], {}),
        ("label", ["Yes", "N", ""], {}),
        ("Befund", ["1", "0", ""], {"label_column": "befund"}),
    ],
)
def test_explicit_columns(written, header, values, options):
    path = written(text([["file", header], *zip("abc", values, strict=True)]))
    assert [each.label for each in read_labels(path, **options)] == ["yes", "no", None]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("image,grade\na,0\nb,1\n", "does not say which"),
        ("image,label\na,0\nb,1\n", "does not say which"),
        ("image,diabetic\na,yes\n", "does not say which"),
        ("image,no exudates\na,yes\n", "does not say which"),
        ("image,soft exudates\na,yes\n", "does not say which"),
        ("image,exudates\na,0\n\nb,2\n", "Line 4 .* '2' under 'exudates'"),
        ("image,exudates,has exudates\na,yes,no\n", "--label-column"),
        ("left,right,exudates\na.jpg,b.jpg,yes\n", "--name-column"),
        ("image,exudates\na,yes\na,no\n", "Lines 2 and 3"),
        ("image,exudates\n,yes\n", "no 'image'"),
        ("image,exudates\na,b,yes\n", "Line 2 .* more cells"),
        ("image,exudates,Exudates\na,yes,no\n", "two columns"),
        ('image,exudates\n"a,yes\nb,no\n', "quotes"),
        ("image,exudates\nMüller,yes\n".encode("cp1252"), "Line 2 .* UTF-8"),
        ("image,exudates\n", "no rows"),
        ("\n,,\n", "is empty"),
        (b"PK\x03\x04 and no more", "damaged"),
    ],
)
def test_ambiguous_labels_are_refused_with_the_cause(written, content, message):
    with pytest.raises(UsageError, match=message):
        read_labels(written(content))


def test_a_plain_list_keeps_its_commas(written):
    names = ["Smith, J.jpg", "Jones, K; left.jpg"]
    files = list(discover([written("\n".join(names), "list.txt", names)]))
    assert [(file.source, file.size) for file in files] == [(name, 5) for name in names]


def test_a_list_without_header_or_extensions_keeps_its_first_line(written):
    names = ["dicom/IM1", "dicom/IM2"]
    assert [file.source for file in discover([written("\n".join(names), "l.txt", names)])] == names


def test_paths_as_people_write_them(written, tmp_path):
    files = ["t/in/007.jpg", "t/in/b.JPG", "t/in/c.jpg", "t/in/c.png", "out/d.jpg"]
    cells = [
        "in\\007.jpg",
        "in/7",
        "in/b.jpg",
        "../out/d.jpg",
        tmp_path / files[2],
        "in/c",
        "in/x.jpg",
    ]
    counts = Counter()
    path = written(
        "path,eye\n" + "".join(f"{cell},L\n" for cell in cells) + ",R\n", "t/t.csv", files
    )
    rows = list(discover([path], passed_over=counts))
    assert [row.uri for row in rows[:5]] == [str(tmp_path / files[n]) for n in (0, 0, 1, 4, 2)]
    sources = ["in/007.jpg", "in/007.jpg", "in/b.JPG", "out/d.jpg", "in/c.jpg", "in/c", "in/x.jpg"]
    assert [row.source for row in rows] == sources
    assert [row.size for row in rows] == [5] * 5 + [-1] * 2
    assert rows[5].problem.startswith("2 files fit") and rows[6].problem == "no such file"
    assert {row.root for row in rows} == {str(tmp_path / "t")}
    assert counts == {"table rows without a path": 1}


def test_two_columns_of_paths_need_a_choice(written):
    path = written("left,right\na.jpg,b.jpg\n")
    with pytest.raises(UsageError, match="--path-column"):
        discover([path])
    assert [file.source for file in discover([path], path_column="Right")] == ["b.jpg"]


def test_pseudonyms_hide_every_path(written):
    path = written("path,Study ID,mask\nH123.jpg,S1,H123.png\n")
    [file] = discover([path], id_column="study_id")
    assert (file.pseudonym, file.columns) == ("S1", {"study id": "S1"})
    assert file.problem == "no such file"


@pytest.mark.parametrize(
    ("content", "id_column", "message"),
    [
        ("path,id\nH123.jpg,\n", "id", "Line 2"),
        ("path,id\nH123.jpg,1\n", "path", "column of paths"),
        ("H123.jpg,1\n", "id", "no column"),
        ("H123,1\nH124,2\n", "id", "no column"),
    ],
)
def test_refusals_under_pseudonyms_name_no_path(written, content, id_column, message):
    with pytest.raises(UsageError, match=message) as refusal:
        discover([written(content, "H123.csv")], id_column=id_column)
    assert "h123" not in str(refusal.value).lower()


def test_a_remembered_id_column_may_be_missing(written, tmp_path):
    inputs = [written("path,mask\nH1.jpg,H1.png\n", files=["in/a.jpg"]), tmp_path / "in"]
    files = discover(inputs, id_column="study_id", needs_ids=False)
    assert [(file.pseudonym, file.columns) for file in files] == [("", {})] * 2
