import shutil

import pytest
from support.project import REPOSITORY
from support.real_servers import llama as llama


def run_example(project, url, key):
    source = REPOSITORY / "examples" / "code_review"
    shutil.copytree(source, project.path, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*"))
    env = {"OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": key, "REVIEW_MODEL": "smol"}
    return project.pytest("--stillgood-calls=watch", env=env, report=True)


@pytest.mark.real_model
def test_the_code_reviewer_clears_its_bar_on_a_real_server(project, llama):
    result = run_example(project, llama.url, llama.env["LLAMA_KEY"])
    assert result.code == 0, result.text
    assert result.report["calls"]["made"] == 17 and result.report["calls"]["output_tokens"] > 0


def test_the_code_reviewers_tests_catch_a_flatterer(project, server):
    server.script = '{"text": "Great job on this password.", "kind": "security"}'
    result = run_example(project, server.url, "unused")
    assert (result.code, len(result.named("failure"))) == (1, 6)
    assert "1 case failed a critical check." in result.text
