import os

import pytest

from tests.command import run_sitetags
from tests.opensearch import OpenSearch, find_opensearch


@pytest.fixture(scope="session")
def sitetags():
    """Runs the installed command: `sitetags("tag", path).stdout`."""
    return run_sitetags


@pytest.fixture(scope="session")
def opensearch():
    if not find_opensearch():
        pytest.skip("OpenSearch is not installed: put `opensearch` on the PATH, or name it in OPENSEARCH_BIN.")
    with OpenSearch() as server:
        yield server


def _forbid_skip_in_ci(report):
    if os.environ.get("CI") and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"A skip is a failure when CI is set. {report.longrepr[-1]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _forbid_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _forbid_skip_in_ci((yield))
