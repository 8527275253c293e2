"""A real OpenSearch on loopback, for tests and benchmarks."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
import urllib3


def find_opensearch():
    """The start script: named by OPENSEARCH_BIN, on the PATH, or where .ci/run installs it."""
    return shutil.which(os.environ.get("OPENSEARCH_BIN", "opensearch")) or shutil.which(
        "/opt/opensearch/bin/opensearch"
    )


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class OpenSearch:
    def __init__(self, java_options="-Xms512m -Xmx512m -XX:TieredStopAtLevel=1"):
        self._script = Path(find_opensearch())
        self._java_options = java_options
        self._folder = Path(tempfile.mkdtemp(prefix="sitetags-opensearch-"))
        self._user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        config = self._folder / "config"
        home = self._script.resolve().parents[1]
        (home / "plugins").mkdir(exist_ok=True)  # It needs this folder, which conda-forge's package leaves out.
        shutil.copytree(home / "config", config)
        jvm = (config / "jvm.options").read_text().splitlines()
        (config / "jvm.options").write_text("\n".join(line for line in jvm if "logs/" not in line))
        for path in [self._folder, *self._folder.rglob("*")] if self._user else ():
            shutil.chown(path, self._user)

    def start(self):
        settings = {
            "discovery.type": "single-node",
            "network.host": "127.0.0.1",
            "http.port": self.port,
            "transport.port": free_port(),
            "path.data": self._folder / "data",
            "path.logs": self._folder / "logs",
            "cluster.routing.allocation.disk.threshold_enabled": "false",
        }
        environment = os.environ | {
            "OPENSEARCH_PATH_CONF": str(self._folder / "config"),
            "OPENSEARCH_TMPDIR": str(self._folder),
            "OPENSEARCH_JAVA_OPTS": self._java_options,
        }
        if (java := self._script.parents[1] / "lib/jvm").exists():  # In a conda environment.
            environment["OPENSEARCH_JAVA_HOME"] = str(java)
        log = self._folder / "output.log"
        with log.open("ab") as output:
            command = [self._script, *(f"-E{name}={value}" for name, value in settings.items())]
            self._process = subprocess.Popen(
                command, env=environment, cwd=self._folder, user=self._user, stdout=output, stderr=output
            )
        deadline = time.monotonic() + 300
        while self._process.poll() is None and time.monotonic() < deadline:
            with suppress(urllib3.exceptions.HTTPError):
                if self.ask("GET", "/_cluster/health").get("status") in ("green", "yellow"):
                    return
            time.sleep(0.2)
        raise RuntimeError("OpenSearch did not start:\n" + log.read_text()[-3000:])

    def cpu_seconds(self):
        return sum(psutil.Process(self._process.pid).cpu_times()[:2])

    def kill(self):
        self._process.kill()
        self._process.wait()

    def ask(self, method, path, body=None):
        return json.loads(urllib3.request(method, self.url + path, json=body, retries=False, timeout=60).data)

    def documents(self, index):
        """Up to 10,000 of them, by id."""
        self.ask("POST", f"/{index}/_refresh")
        hits = self.ask("GET", f"/{index}/_search?size=10000")["hits"]["hits"]
        return {hit["_id"]: hit["_source"] for hit in hits}

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self._folder)
