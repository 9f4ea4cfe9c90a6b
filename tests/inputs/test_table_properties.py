"""Random tables: what was written is read back, and damage gives a message, never a crash."""

import csv
import random
from contextlib import suppress

from exudask.errors import UsageError
from exudask.inputs.discovery import discover
from exudask.inputs.labels import read_labels
from exudask.inputs.tables import read_table

HEADERS = ["name", "patient", "note", "eye", "a, b", "x;y", "visit date", "grade"]
CELLS = [
    *("", "Sum", "Total", "path", "image", "0042", "NA", "7", "1,5", "a;b;c", "a|b", "a\tb"),
    *('say "hi"', '"', "two\nlines", "Müller, A", "眼底", "R1M0", "01/02/2024", "-", "#1", "a/b"),
]
DAMAGE = [
    *',;\t"\n\r/\\~\0²',
    *(
        "Sum,",
        "9" * 5000,
        "file://%00/",
        "file://%FC",
        "::",
        "../",
        "x" * 300,
        "column 1",
        "\ufeff",
    ),
]


def write_random_table(chance, path):
    header = [*chance.sample(HEADERS, chance.randrange(4)), "path"]
    chance.shuffle(header)
    folder, ending = chance.choice(["", "in/", "a, b; c/"]), chance.choice([".jpg", ""])
    rows = [
        [f"{folder}IM{n}{ending}" if name == "path" else chance.choice(CELLS) for name in header]
        for n in range(chance.randint(1, 5))
    ]
    with path.open(
        "w", newline="", encoding=chance.choice(["utf-8", "utf-8-sig", "utf-16"])
    ) as file:
        delimiter = chance.choice(",;\t") if len(header) > 1 else ","
        quoting = chance.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
        csv.writer(file, delimiter=delimiter, quoting=quoting).writerows([header, *rows])
    return [header, *rows]


def test_what_the_csv_module_wrote_is_read_back(tmp_path, seeds=range(500)):
    for seed in seeds:
        written = write_random_table(random.Random(seed), tmp_path / "t.csv")
        table = read_table(tmp_path / "t.csv", is_header=("path", "image").__contains__)
        assert [list(table.columns), *table.to_numpy().tolist()] == written, seed


def test_damaged_tables_are_read_or_refused(tmp_path, seeds=range(200)):
    path, read = tmp_path / "t.csv", 0
    for seed in seeds:
        chance = random.Random(seed)
        text = "\n".join(map(",".join, write_random_table(chance, path)))
        for _ in range(3):
            place = chance.randrange(len(text) + 1)
            text = text[:place] + chance.choice(DAMAGE) + text[place + chance.randrange(3) :]
        path.write_text(text, "utf-8")
        with suppress(UsageError):
            read += all(file.uri.encode() and file.source.encode() for file in discover([path]))
        with suppress(UsageError):
            read_labels(path, scale="english")
    assert read
