"""The real SDKs and frameworks, with their telemetry off and no network but loopback."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support.processes import LOOPBACK_ONLY
from support.project import REPOSITORY, clean_environment

PYTHON = REPOSITORY / ".venv-frameworks/bin/python"
SCRIPT = Path(__file__).with_name("with_frameworks.py")
QUIET = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "LANGSMITH_TRACING": "false",
    "OTEL_SDK_DISABLED": "true",
    "DO_NOT_TRACK": "1",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "NO_PROXY": "*",
}

pytestmark = [
    pytest.mark.skipif(not PYTHON.exists(), reason="needs `make .venv-frameworks/ready`"),
    pytest.mark.skipif(not shutil.which("unshare"), reason="needs a network namespace"),
    pytest.mark.xdist_group("frameworks"),
]


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    folder, path = tmp_path_factory.mktemp("frameworks"), f"{REPOSITORY / 'src'}:{REPOSITORY / 'tests'}"
    command, env = [*LOOPBACK_ONLY, PYTHON, SCRIPT, "seen.json"], clean_environment(PYTHONPATH=path, **QUIET)
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    return json.loads((folder / "seen.json").read_text())


@pytest.mark.parametrize("way", re.findall(r"@way\n(?:async )?def (\w+)", SCRIPT.read_text()))
def test_each_call_is_read_given_to_its_own_sample_and_replayed(seen, way):
    each = 2 if "tool" in way else 1
    alike = {"problems": [], "tokens": [15 * each] * 3, "own": True}
    assert seen[way] == [
        alike | {"sent": 3 * each, "made": 3 * each, "cached": 0},
        alike | {"sent": 0, "made": 0, "cached": 3 * each},
    ]


def test_a_user_s_mock_answers_and_is_never_cached(seen):
    assert (seen["mocked before"], seen["mocked after"]) == ("pass", "pass")
