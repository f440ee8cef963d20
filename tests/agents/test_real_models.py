import shutil

import pytest
from support.project import REPOSITORY
from support.real_servers import llama_with_tools  # noqa: F401
from support.services import CITY

pytestmark = [pytest.mark.real_model, pytest.mark.xdist_group("real_model")]


@pytest.mark.parametrize("name", ["agent", "chain"])
def test_the_example_passes(project, name):
    shutil.copytree(
        REPOSITORY / "examples" / name, project.path, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*")
    )
    result = project.run()
    assert result.code == 0, result.text
    assert result.report["calls"]["made"] == 4


@pytest.mark.parametrize("service", ["openai-compatible", "openai", "anthropic"])
def test_a_native_tool_loop_on_llama_cpp(project, llama_with_tools, service):  # noqa: F811
    example = '<tool_call>{"name": "get_weather", "arguments": {"city": "Rome"}}</tool_call>'
    # The model is too small to use a result, so its second turn is just another valid call.
    first = {"call": {"name": "get_weather", "args": {"city": "{{ city }}"}}, "observe": "It is snowing."}
    steps = [first, {"call": "get_weather"}]
    project.suite(
        messages=[
            {"role": "user", "content": "What is the weather in Rome?"},
            {"role": "assistant", "content": example},
            {"role": "user", "content": "What is the weather in {{ city }}?"},
        ],
        model=llama_with_tools.model(service, max_tokens=48, extra={"temperature": 0}),
        tools=[{"name": "get_weather", "description": "Get the weather for a city", "parameters": CITY}],
        cases=[{"id": "paris", "vars": {"city": "Paris"}, "steps": steps}],
    )
    result = project.run(env=llama_with_tools.env)
    assert result.code == 0, result.text
    transcript = result.cases["paris"]["samples"][0]["transcript"]
    assert [one["role"] for one in transcript[3:]] == ["assistant", "tool", "assistant"]
