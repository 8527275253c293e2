import csv
import gzip
import io
import itertools
import os
import zipfile
from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from crawler.domain_list import DomainList, ListOptions
from extraction.errors import SitetagsError
from extraction.identity import parse_site, site_key
from extraction.tables.phrases import read_phrases

BOTH = ["a.test", "müller.test"]
PLAIN = "a.test\nmüller.test\n".encode()


def workbook(**sheets):
    book = Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def archive(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as packed:
        for name, data in members.items():
            packed.writestr(name, data)
    return buffer.getvalue()


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("lists") / "list"

    def inputs(content, notes=None, **options):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        with DomainList(path, ListOptions(**options)) as domains:
            found = list(domains.inputs())
        if notes is not None:
            notes += domains.notes
        return found

    return inputs


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        "# mine, from a.test\n\n  a.test \u00a0# a remark\r\n\u200bmüller.test\ra.test",
        '"Company Website"\n"a.test"\n"müller.test"\n',
        "1,a.test\n2,müller.test\n",
        "1 a.test\n2   müller.test\n",
        "#,Domain\n1,a.test\n2,müller.test\n",
        "a.test,\nmüller.test,\n",
        "domain,note\na.test\nmüller.test\n",
        "Leads, from crm.test\nMade:;2020\n\nFirma;Adresse;Umsatz\nA, Inc.;a.test;1,5\n;;\nM;müller.test;2.5\n",
        "sep=|\nname|site\nA|a.test\nM|müller.test\n",
        'name,email,url\n"A\nB",x@a.test,a.test\n#1 Plumbing,y@m.test,müller.test\n',
        "# mine, all\nDeal,Site\n#1001,a.test\n#N/A,\n# 1004,müller.test\n",
        "```csv\nDeal,Site\n#1,a.test\n#2,müller.test\n```\n",
        "Domain,Website URL,Logo URL\na.test,https://www.a.test/,https://cdn.test/a.png\nmüller.test,,\n",
        "Domain,URL\na.test,a.test\na.test,\n,müller.test\n",
        "Account.Name,Account.Website\nA,a.test\nM,müller.test\n",
        "Made by me@us.test\nName,Website,Profile\n,,https://linkedin.com/in/x\nA,a.test,\nM,müller.test,\n",
        "#1001,a.test\n#1002,müller.test\n",
        "# ranks, by day\n1 a.test\n# 7 c.test\n2 müller.test\n",
        "Rank,Domain,IDN_Domain\n1,a.test,a.test\n2,müller.test,xn--mller-kva.test\n",
        "Website,Profile\n" + ",https://social.test/a\n" * 1200 + "a.test,\nmüller.test,https://social.test/m\n",
        "Adresse,Link,Source\na.test,,Web\nmüller.test,,Fair\n",
        "Site,Social\na.test,https://www.linkedin.com/company/a\nmüller.test,facebook.com/m\n",
        "Name,Email\nAnn,ann@a.test\nBo,bo@gmail.com\nMo,Mo <mo@Müller.test>\n",
        "ann@a.test\nbo@hotmail.co.uk\nmailto:mo@müller.test\n",
        "Owner email,Web,E-mail\nme@us.test,n/a,ann@a.test\nme@us.test,müller.test,mo@c.test\nme@us.test,,bo@gmx.de\n",
        "Web,Email,Email 2\n,ann@yahoo.fr,ann@a.test\nmüller.test mo@c.test,,\n",
        'Name;Site\nA;"=HYPERLINK(""a.test"";""Visit"")"\nM;="müller.test"\n',
        "# ads\n127.0.0.1 localhost localhost.localdomain\n::1 ip6-localhost\n0.0.0.0\ta.test müller.test # c.test\n",
        'name,url\n"Joe" Inc,a.test\n"Unclosed,müller.test\n',
        "A,a.test,192.0.2.1\nAmazon.com,müller.test,192.0.2.2\n",
        "rank,domain\n1,a.test\nrank,domain\n2,müller.test\n",
        "name,domain\nAmazon.com,a.test\nM,müller.test\nB,\n",
        "name\tsite\nA\ta.test\nM\tmüller.test\n".encode("utf-16"),
        "name,site\nCafé Müller,a.test\nGrüße,müller.test\n".encode("cp1252"),
        b"\xef\xbb\xbf" + PLAIN,
        "name,site\nA\0,a.test\nM,müller.test\n",
        gzip.compress(PLAIN),
        archive({"x/top.csv": PLAIN, "__MACOSX/._top.csv": b"\0\5", "logo.png": b"\x89PNG\0\0"}),
        workbook(One=[["Title"], [], ["No", "Site", "On"], [1, "a.test", datetime(2020, 1, 1)]], Two=[["müller.test"]]),
        gzip.compress(workbook(One=[["a.test"], ["müller.test"]])),
    ],
    ids=itertools.count(),
)
def test_a_list_gives_the_same_however_it_is_saved(read, content):
    assert read(content) == BOTH


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("not a domain\na.test\n", ["not a domain", "a.test"]),
        ("not a domain\n", ["not a domain"]),
        ("1,oops\n2,a.test\n", ["oops", "a.test"]),
        (
            "a.test\nb.test, c.test\nd.test e.test\nf.test/x,y\n",
            ["a.test", "b.test, c.test", "d.test e.test", "f.test/x,y"],
        ),
        ("a.test\nA.test\n a.test\nwww.a.test\n", ["a.test", "A.test", "www.a.test"]),
        ("https://a.test/shop,page.html\n", ["https://a.test/shop,page.html"]),
        ("url\na.test/p,1\nb.test/p,2\n", ["a.test/p,1", "b.test/p,2"]),
        ("Website\na.test, b.test\nc.test (old), d.test\n", ["a.test, b.test", "c.test (old), d.test"]),
        ("a.test, b.test\n", ["a.test, b.test"]),
        ("a.test/,Acme\nb.test/en,Bolt\n", ["a.test/", "b.test/en"]),
        ("Name,Website\nA,Website\nB,b.test\nName,Website\n", ["Website", "b.test"]),
        (
            "$ORIGIN test.\n@ NS ns.nic\na NS ns.host\n  NS ns2.host\nb 60 IN NS ns.b\nns.b A 192.0.2.1\n",
            ["a.test.", "b.test."],
        ),
        ("a.test. 60 IN SOA ns.b.test. me.b.test. (\nshop.a.test. 60 IN A 192.0.2.1\n", ["shop.a.test."]),
        ("Harrow Forge a.test\nCND b.test\nBright Ledger Inc c.test\n", ["a.test", "b.test", "c.test"]),
        ("Name Website\nNode.js Shop a.test York\nB b.test New York\nc.test\n", ["a.test", "b.test", "c.test"]),
        (
            "Name,Website,City\nA,a.test,Ely\nB, Inc.,b.test,Ely\nC,c.test,Ely\nD,d.test,Ely, UK\n",
            [f"{n}.test" for n in "abcd"],
        ),
        ("A,a.test\nB, Sons, Ltd,b.test\nC,c.test\nD,d.test\n", [f"{n}.test" for n in "abcd"]),
        ("Harrow Forge a.test\nBooking.com b.test\nAcme Co.Ltd c.test\nD d.test\n", [f"{n}.test" for n in "abcd"]),
        ("Name,City,Website\nA, Inc.,,a.test\nB, Inc.,St.Louis,b.test\nC,Ely,c.test\n", ["a.test", "b.test", "c.test"]),
        ("Name,Email,Website\nA, Inc.,bo@gmail.com,a.test\nB,,b.test\nC,,c.test\n", ["a.test", "b.test", "c.test"]),
        ("Name,Website,Social,City\nA,none,facebook.com/a,Ely, UK\nB,b.test,,Ely\n", ["none", "b.test"]),
        ("Name,Website,Parent,City\nA,,p.test,Ely, UK\nB,b.test,x,Ely\nC,c.test,y,Ely\n", ["b.test", "c.test"]),
        ("Acme,tbd\nB,b.test\nC,c.test\n", ["tbd", "b.test", "c.test"]),
        ("Компания;Сайт\nРомашка;закрыт;позвонить\nБ;b.test\n", ["закрыт", "b.test"]),
        ("a.test, b.test, c.test,\n", ["a.test", "b.test", "c.test"]),
        ("a.test b.test c.test\n\n", ["a.test", "b.test", "c.test"]),
        ("Websites:\na.test, b.test, c.test\n", ["a.test", "b.test", "c.test"]),
        ("a.test, b.test, c.test,\nd.test, e.test, f.test,\ng.test\n", [f"{n}.test" for n in "abcdefg"]),
        ("a.test,bo@a.test,facebook.com/a\nb.test,cy@b.test,facebook.com/b\n", ["a.test", "b.test"]),
        ("0.0.0.0 a.test b.test c.test\n", ["a.test", "b.test", "c.test"]),
        ("A B a.test facebook.com/a\nC b.test facebook.com/c\nD E c.test\n", ["a.test", "b.test", "c.test"]),
        ("A B a.test moved to x.test\nC b.test now y.test\n", ["a.test", "b.test"]),
        (
            "City,Social,Website\nEly,,a.test\nAustin, TX,facebook.com/b,b.test\nEly,,c.test\n",
            [f"{n}.test" for n in "abc"],
        ),
        ("a.test,www.a.test,https://a.test/\n", ["a.test"]),
        ("Ann Lee <ann@a.test>; Bo <bo@b.test>; cy@c.test", ["a.test", "b.test", "c.test"]),
        ("", []),
        ("rank,domain\n", []),
    ],
)
def test_no_cell_is_lost_or_merged(read, content, expected):
    assert read(content) == expected


@pytest.mark.parametrize(
    "content",
    [
        "Account,Website,Owner\nA,a.test,j.mueller\nB,b.test,k.schmidt\n",
        "Account,Owner,Email\nA,j.mueller,x@a.test\nB,k.schmidt,x@b.test\n",
        "Account,Logo,Where\nA,a.png,a.test\nB,b.png,b.test\n",
        "Firma;Betreuer;Netz\nA;j.mueller;a.test\nX;j.mueller;\nB;k.schmidt;b.test\n",
        "input,domain,url,score,matched\na.test,a.test,https://c.test/,1,d.test\nb.test,b.test,https://b.test,1,d.test\n",
        "input,name,outcome,url,leads_to\na.test,A,Tagged,https://c.test/,c.test\nb.test,B,Tagged,https://b.test/,\n",
        "input,change,old,new\na.test,moved,https://a.test/,https://c.test/\nb.test,moved,http://b.test/,http://d.test/\n",
        "Website,status,url,offsite\na.test,ok,https://buyer.test/,True\nb.test,ok,https://b.test/,False\n",
    ],
)
def test_what_only_looks_like_a_column_of_sites_gives_way(read, content):
    assert read(content) == ["a.test", "b.test"]


@pytest.mark.parametrize("firms", [["us.test"] * 11 + ["agency.test"], ["us.test", "us-two.test", "agency.test"] * 4])
def test_colleagues_addresses_stand_in_for_no_site_whatever_their_heading(read, firms):
    rows = "".join(f"s{n}.test;ann@{firm};bo@s{n}.test\n" for n, firm in enumerate(firms))
    found = read(f"Webseite;Vertrieb;Kontakt\n{rows};ann@us.test;\n;ann@us.test;cy@own.test\n")
    assert found == [*(f"s{n}.test" for n in range(12)), "own.test"]


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("https://www.a.test/?utm_source=crm&utm_medium=list", "a.test"),
        ("a.test/shop/?gclid=1", "a.test/shop"),
        ("a.test/?fbclid=1&id=7", "a.test/?id=7"),
        ("a.test/?id=7&my_utm_source=1", "a.test/?id=7&my_utm_source=1"),
    ],
)
def test_tracking_makes_no_other_site(text, key):
    assert site_key(text) == key


def test_two_possible_columns_are_named(read):
    content = "Name,Website,Profile\nA,a.test,https://social.test/a\nB,,https://social.test/b\nC,c.test,\n"
    with pytest.raises(SitetagsError, match="columns 'Website' and 'Profile'; choose one with --column"):
        read(content)
    with pytest.raises(SitetagsError, match="columns 'Website' and 'Partner'"):
        read("Website,Partner\n" + "".join(f",p{n}.test\n" for n in range(1200)))
    assert read(content, column="website") == read(content, column="2") == ["a.test", "c.test"]
    assert read("Website\n" + content, column="Website") == ["a.test", "c.test"]
    assert read(content, column="Profile", limit=1) == ["https://social.test/a"]
    with pytest.raises(SitetagsError, match=r"no column 'url'.*Name, Website, Profile"):
        read(content, column="url")


def test_a_table_of_nothing_but_hosts_keeps_its_columns(read):
    content = "a.test,ns.host.test,mx.mail.test\nb.test,ns.host.test,mx.mail.test\n"
    with pytest.raises(SitetagsError, match="choose one with --column"):
        read(content)
    assert read(content, column="1") == ["a.test", "b.test"]
    assert read(content.splitlines()[0], column="2") == ["ns.host.test"]


def test_whatever_is_passed_over_is_told(read):
    notes = []
    read(workbook(Notes=[["Ask me@us.test"]], Sites=[["Leads"], ["Name", "URL"], ["A", "a.test"], ["B"]]), notes)
    read("rank,domain\n", notes)
    assert all(
        part in note
        for part, note in zip(
            ["sheet 'Notes'", "above the header", "empty domain cell", "is empty"], notes, strict=True
        )
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("name,town\nA,Leeds\n", "no column of domains"),
        ('[\n {"domain": "a.test"}\n]', "is JSON"),
        ("<html><table><tr><td>a.test", "is HTML"),
        ("$TTL 60\na NS ns.host.test.\n", "zone file"),
        (b"\xd0\xcf\x11\xe0\0\0", "save it as text, CSV or xlsx"),
        (archive({"mimetype": "ods", "content.xml": "<a.test/>"}), "save it as text, CSV or xlsx"),
        (gzip.compress(PLAIN)[:-9], "Can't read"),
        (workbook(One=[["a.test"]])[:-30], "Can't read"),
        ("a.test " * 200_000, "one domain on a line"),
    ],
    ids=itertools.count(),
)
def test_what_is_no_list_is_refused(read, content, message):
    with pytest.raises(SitetagsError, match=message):
        read(content)


@pytest.mark.parametrize(
    "content",
    [
        b"# ours\niron gates\nrails\n",
        b"iron gates, rails",
        'Our list\nWhy;Keyphrase\n"old; sold";iron gates\n# 2;rails\n'.encode("utf-16"),
        workbook(One=[["iron gates"]], Two=[[None, "rails"]]),
    ],
    ids=itertools.count(),
)
def test_phrases_to_exclude_are_read_from_any_table(tmp_path, content):
    (tmp_path / "a").write_bytes(content)
    assert read_phrases(tmp_path / "a") == ["iron gates", "rails"]


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.tuples(*[st.sampled_from(["", "#1", "# x", "Name", "Website", "n/a", "a.test (old)", "b@gmx.de"])] * 2))
)
def test_no_row_below_the_header_is_dropped(tmp_path_factory, cells):
    rows = [["Name", "Website", "No"], *([*row, f"n{n}"] for n, row in enumerate([("A", "a.test"), *cells]))]
    (path := tmp_path_factory.getbasetemp() / "rows.csv").write_text("".join(",".join(row) + "\n" for row in rows))
    with DomainList(path) as domains:
        found = list(domains.rows())
    assert [row.cells for row in found] == rows[1:] and not any("@" in row.input for row in found)


def test_a_pipe_gives_its_first_domain_before_it_ends():
    reader, writer = os.pipe()
    os.write(writer, b"rank,domain\n1,a.test\n")
    with DomainList(f"/dev/fd/{reader}") as domains:
        inputs = domains.inputs()
        assert next(inputs) == "a.test"
        os.write(writer, b"2,b.test\n")
        os.close(writer)
        assert list(inputs) == ["b.test"]
    os.close(reader)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(
    notes=st.lists(st.text("ab ,;\t|\"'\né1", max_size=8), min_size=1, max_size=6),
    delimiter=st.sampled_from(",;\t"),
    first=st.booleans(),
    headed=st.booleans(),
)
def test_any_well_formed_table_gives_its_domain_column(read, notes, delimiter, first, headed):
    domains = [f"site{n}.test" for n in range(len(notes))]
    rows = [["Notes", "Domain"]] * headed + [["x" + note, domain] for note, domain in zip(notes, domains, strict=True)]
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows(row[::-1] if first else row for row in rows)
    assert read(text.getvalue()) == domains


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("Example.TEST.", (None, "example.test", None, "/")),
        ("HTTP://a.test:8080/Shop/é x?q=1%20#top", ("http", "a.test", 8080, "/Shop/%C3%A9%20x?q=1%20")),
        ("a.test?to=me@b.test", (None, "a.test", None, "/?to=me@b.test")),
        ("Straße.test", (None, "xn--strae-oqa.test", None, "/")),
        ("пример。рф", (None, "xn--e1afmkfd.xn--p1ai", None, "/")),
        ("//a_b.test", (None, "a_b.test", None, "/")),
        ("https://[2001:DB8::1]:444", ("https", "2001:db8::1", 444, "/")),
        ("https://a.test/shop,page.html;v=1.x", ("https", "a.test", None, "/shop,page.html;v=1.x")),
        ("a.test/go?to=http://b.test/", (None, "a.test", None, "/go?to=http://b.test/")),
        ("a.test/wiki/A_(b)", (None, "a.test", None, "/wiki/A_(b)")),
        ("http//a.test", ("http", "a.test", None, "/")),
        ("http://https://a.test", ("https", "a.test", None, "/")),
        ("htps:\\\\ a.test", ("https", "a.test", None, "/")),
        ("a.test (old site)", (None, "a.test", None, "/")),
        ("a.test/en/ - English", (None, "a.test", None, "/en/")),
        ("*.a.test", (None, "a.test", None, "/")),
        ("Acme Inc. (a.test)", (None, "a.test", None, "/")),
        ("[Acme](https://a.test/x)", ("https", "a.test", None, "/x")),
        ("a.test; www.a.test", (None, "a.test", None, "/")),
        ("192.0.2.1", (None, "192.0.2.1", None, "/")),
    ],
)
def test_a_cell_is_parsed(text, parts):
    site = parse_site(text)
    assert (site.scheme, site.host, site.port, site.path, site.problem, site.note) == (*parts, None, None)


@pytest.mark.parametrize("between", [",", "; ", " ", "\n", " / ", " or ", "|", "/,https://"])
def test_of_two_sites_the_first_is_taken_with_a_note(between):
    site = parse_site(f"a.test{between}b.test")
    assert (site.key, site.note) == ("a.test", "The input names 2 sites, and this is the first.")


def test_a_workbook_gives_its_links_targets(read):
    book = Workbook()
    rows = [
        ["Account", "Website"],
        ["A", "Visit"],
        ["B", '=HYPERLINK("https://b.test/","B")'],
        ["C", "c.test"],
        ["D", "Ask"],
    ]
    for row, target in zip(
        rows, [None, "https://a.test/", None, "https://stale.test/", "mailto:di@d.test"], strict=True
    ):
        book.active.append(row)
        if target:
            book.active.cell(book.active.max_row, 1).hyperlink = f"https://crm.test/{row[0]}"
            book.active.cell(book.active.max_row, 2).hyperlink = target
    book.save(buffer := io.BytesIO())
    assert read(buffer.getvalue()) == ["https://a.test/", "https://b.test/", "c.test", "d.test"]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("me@a.test", "email"),
        ("mailto:me@a.test", "email"),
        ("acme corp.test", "not a domain"),
        ("St.Louis office", "not a domain"),
        ("# a.test", "not a domain"),
        ("ftp://a.test", "not ftp"),
        ("a.test:99999", "port"),
        ("acme", "no dot"),
        ("a..test", "not a domain"),
        ("1.5", "not a domain"),
        ("0x7f.1", "not a domain"),
        ("a" * 64 + ".test", "not a domain"),
        ("a.test/" + "x" * 3000, "longer"),
    ],
    ids=itertools.count(),
)
def test_a_bad_cell_has_its_reason(text, reason):
    assert reason in parse_site(text).problem


@settings(max_examples=300, derandomize=True, database=None)
@given(st.text("aé1.:/@[]-% \n\0\ud7ff?"))
def test_a_parsed_site_is_safe_to_put_in_a_request(text):
    site = parse_site("a.te" + text)
    assert site.problem or all("!" <= character <= "~" for character in site.host + site.path)
