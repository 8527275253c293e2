import csv
import io
import random

import pytest

from extraction.categories.labels import MAX_LABELS, read_labels
from extraction.errors import SitetagsError

DESCRIBED = [("Bakery", "bread, cakes"), ("Café", "coffee")]


def read(tmp_path, name, content):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return [label[:2] for label in read_labels(tmp_path / name)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'name,description\nBakery,"bread, cakes"\nCafé,coffee\n'),
        ("a.csv", "Bakery, bread, cakes\nCafé, coffee"),
        ("a.csv", "Name, Description\nBakery, bread, cakes\nCafé, coffee\nCafé, coffee\n"),
        (
            "a.csv",
            "sep=;\r\nList;;\r\nID;Description;Category\r\n1;bread, cakes;Bakery\r\n2;coffee;Café\r\n;;\r\n".encode(
                "cp1252"
            ),
        ),
        ("a.csv", "Kategorie;Beschreibung\nBakery;bread, cakes\nCafé;coffee"),
        ("a.csv", "Secteur;Mots-clés\nBakery;bread, cakes\nCafé;coffee"),
        ("a.csv", "Secteur d'activité;Exemples\nBakery;bread, cakes\nCafé;coffee"),
        ("a.csv", "Tier 1,Tier 2\nBakery,bread\nBakery,cakes\nCafé,coffee"),
        ("a.csv", "Brand Safety Category;Definition;Risk\nBakery;bread, cakes;low\nCafé;coffee;low"),
        ("a.csv", "Категория;Описание\nBakery;bread, cakes\nCafé;coffee"),
        ("a.csv", "Industries,,\nSector,Industry,Sub-industry\nFood,Bakery,bread\nFood,Bakery,cakes\nFood,Café,coffee"),
        ("a.txt", "Bakery\tbread, cakes\nCafé\tcoffee\n".encode("utf-16")),
        ("a.txt", '# Shops\nBakery,"bread, cakes"\nCafé,coffee\n'.encode("utf-8-sig")),
    ],
)
def test_tables_as_people_save_them(tmp_path, name, content):
    assert read(tmp_path, name, content) == DESCRIBED


@pytest.mark.parametrize("name", ["a.txt", "a.csv"])
@pytest.mark.parametrize(
    "content", ["Arts, crafts and gifts\n\n Bakery \n", 'Category\n"Arts, crafts and gifts"\nBakery']
)
def test_a_name_may_hold_a_comma(tmp_path, name, content):
    assert read(tmp_path, name, content) == [("Arts, crafts and gifts", ""), ("Bakery", "")]


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("Branche\nBäckerei\nCafé", ["Bäckerei", "Café"]),
        ("id,segment\n1,Bakery\n2,Café", ["Bakery", "Café"]),
        ("Code;Libellé\n10.71;Boulangerie", ["10.71 Boulangerie"]),
        ("Retail,shops\nIndustry,factories\nHealth,doctors", ["Retail", "Industry", "Health"]),
        ("Node.js\nVue.js\nDjango", ["Node.js", "Vue.js", "Django"]),
    ],
)
def test_headings_labels_and_sites_are_told_apart(tmp_path, content, names):
    assert [name for name, _ in read(tmp_path, "a.csv", content)] == names


def test_a_code_stays_with_its_name(tmp_path):
    content = "Seq. No.,2022 NAICS US Code,2022 NAICS US Title\n1,541110,Offices of Lawyers\n"
    assert read(tmp_path, "a.csv", content) == [("541110 Offices of Lawyers", "")]


@pytest.mark.parametrize("content", ["Code,Name\nF,Bau", "WZ-Code;Wirtschaftszweig\nCON;Bau", "41.20A Bau"])
def test_no_code_is_embedded(tmp_path, content):
    (path := tmp_path / "a.csv").write_text(content)
    [label] = read_labels(path)
    assert label.texts()[1] == ["Bau"] and label.name.endswith(" Bau")


def test_any_written_table_reads_back(tmp_path):
    chance = random.Random(0)

    def cell():
        return " ".join(["tea", *chance.choices(["a,", "b;", '"c"', "d|e", "é", "f's"], k=chance.randrange(4))])

    for _ in range(100):
        labels = [(f"{cell()} {n}", cell()) for n in range(chance.randint(1, 5))]
        table = io.StringIO()
        csv.writer(table, delimiter=chance.choice(",;\t")).writerows([("name", "description"), *labels])
        assert read(tmp_path, "a.csv", table.getvalue()) == labels


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("name,description\n", "no categories"),
        (b"\xd0\xcf\x11\xe0\0\0", "save it as text, CSV or xlsx"),
        ('["Bakery"]', "is JSON"),
        ("5411\n", "in words"),
        ("a" * 400, "over 300 characters"),
        ("".join(f"Label {n}\n" for n in range(MAX_LABELS + 1)), "the most is 20,000"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_bad_files(tmp_path, content, message):
    with pytest.raises(SitetagsError, match=message):
        read(tmp_path, "a.csv", content)
