"""Runs with_packages.py, whose real SDKs get no network but loopback."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.node import needs_node, needs_packages
from support.processes import LOOPBACK_ONLY


@needs_node
@needs_packages
@pytest.mark.skipif(not shutil.which("unshare"), reason="needs a network namespace")
def test_the_real_packages(tmp_path):
    tests = Path(__file__).with_name("with_packages.py")
    command = [*LOOPBACK_ONLY, sys.executable, "-m", "pytest", tests, "--basetemp", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
