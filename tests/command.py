"""The installed `sitetags` command, as a user runs it."""

import json
import os
import subprocess
import sysconfig
from pathlib import Path

SITETAGS = Path(sysconfig.get_path("scripts")) / "sitetags"


def _invocation(arguments, env):
    return {"args": [SITETAGS, *map(str, arguments)], "env": os.environ | {k: str(v) for k, v in (env or {}).items()}}


def run_sitetags(*arguments, code=0, env=None, timeout=300, **options):
    """Run to the end, and check the exit code (any, if None) and that no traceback was printed."""
    text = None if isinstance(options.get("input"), bytes) else "utf-8"
    done = subprocess.run(**_invocation(arguments, env), capture_output=True, encoding=text, timeout=timeout, **options)
    assert "Traceback (most recent call last)" not in str(done.stderr), done.stderr
    assert code is None or done.returncode == code, f"exit code {done.returncode}\n{done.stderr}"
    return done


def start_sitetags(*arguments, env=None, **options):
    """Start in a process group of its own, so that a test can kill it with its workers."""
    return subprocess.Popen(**_invocation(arguments, env), start_new_session=True, **options)


def json_lines(source):
    """The objects in a file, or in a command's output."""
    text = source.read_text("utf-8") if isinstance(source, Path) else source
    return [json.loads(line) for line in text.split("\n") if line]
