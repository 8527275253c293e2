import bz2

import pytest

from extraction.concepts.index import ConceptIndex
from extraction.concepts.linker import Linker
from tests.concepts.wiki import dump_xml


@pytest.fixture(scope="session")
def index_path(sitetags, tmp_path_factory):
    folder = tmp_path_factory.mktemp("concepts")
    (folder / "dump.xml.bz2").write_bytes(bz2.compress(dump_xml()))
    done = sitetags("concepts", "build", folder / "dump.xml.bz2", "-o", folder / "small.concepts")
    assert "59 articles, 5 redirects, 59 concepts" in done.stderr
    return folder / "small.concepts"


@pytest.fixture(scope="session")
def linker(index_path):
    return Linker(ConceptIndex(index_path))
