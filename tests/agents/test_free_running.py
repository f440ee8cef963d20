import pytest

ROME = ("get_weather", {"city": "Rome"})
OSLO = ("get_weather", {"city": "Oslo"})
MOCKS = {
    "get_weather": [
        {"args": {"city": "Rome"}, "result": {"celsius": 9}},
        {"args": {"city": "Oslo"}, "error": "down"},
    ]
}


def test_every_way_for_a_loop_to_end_has_a_verdict(agents, judged):
    rows = {
        "good": ([[ROME, OSLO], "Done"], None),
        "endless": ([[ROME]], "max_turns: after 4 turns"),
        "just in time": ([[ROME], [ROME], [ROME], "Done"], None),
        "malformed": ([[("get_weather", "{city: Rome}")]], "valid_calls: no JSON object"),
        "schema": ([[("get_weather", {})]], 'valid_calls: "city" is a required property'),
        "unknown": ([[("fly", {})]], 'valid_calls: no tool "fly"'),
        "no mock": ([[("wipe", {})]], "mocks: wipe(), and it has no mock"),
        "no such args": ([[("get_weather", {"city": "Bern"})]], "mocks: no mock has those `args`"),
        "silent": ([[ROME], ""], "finished: empty"),
        "cut off": ([[ROME], {"text": "It is", "finish": "length"}], "finished: cut off"),
    }
    for name, (turns, _) in rows.items():
        agents.case(name, *turns)
    result = agents.run(mocks=MOCKS, max_turns=4, checks=[{"not_contains": "sorry"}])
    assert result.code == 1
    judged(result, {name: wanted for name, (_, wanted) in rows.items()})
    assert [one["content"] for one in agents.sent("good")[1:]] == ['{"celsius": 9}', "Error: down"]
    assert len(agents.sent("endless")) == 6


def test_python_mocks_and_a_cases_own(agents, judged):
    agents.project.write(
        "tools.py",
        """
        async def weather(city):
            if city == "Oslo":
                raise KeyError(city)
            return {"city": city.upper()}
        """,
    )
    agents.case("function", [ROME], "Done")
    agents.case("raises", [OSLO], "Done")
    agents.case("extra", [("get_weather", {"city": "Rome", "unit": "C"})], "Done")
    agents.case("own", [ROME], "Done", mocks={"get_weather": "{{ sky }}"}, vars={"sky": "blue"})
    result = agents.run(mocks={"get_weather": {"python": "tools.py:weather"}}, checks=[{"equals": "Done"}])
    wanted = {"raises": "! the mock of get_weather raised KeyError", "extra": "mocks: cannot take"}
    judged(result, {"function": None, "own": None} | wanted)
    assert [agents.sent(name)[1]["content"] for name in ("function", "own")] == ['{"city": "ROME"}', "blue"]


def test_with_no_mocks_the_first_turn_is_the_answer(agents, judged):
    both = [{"contains": "Checking"}, {"calls": {"name": "get_weather", "args": {"city": "Rome"}}}]
    agents.case("text and call", ["Checking.", ROME], checks=both)
    agents.case("wrong city", ["Checking.", OSLO], checks=both)
    plain = {"text": "Hello", "tool_calls": []}
    agents.case("no call", plain, checks=[{"equals": "Hello"}, {"calls": [], "order": "exact"}])
    agents.case("call missing", plain, checks=[{"calls": "wipe"}])
    agents.case("invalid", [("get_weather", {"city": 7})], checks=[{"calls": "get_weather"}])
    failing = {
        "wrong city": "calls: Oslo",
        "call missing": "calls: no tool was",
        "invalid": "valid_calls: $.city",
    }
    judged(agents.run(), {"text and call": None, "no call": None} | failing)
    assert len(agents.server.requests) == 5


def test_forbidding_a_tool_that_was_never_offered_is_no_pass(agents, judged):
    agents.case("plain", "Hello", checks=[{"not_calls": "wipe"}])
    judged(agents.run(tools=None), {"plain": "! not_calls: Give the suite `tools`"})


def test_tools_in_each_services_form_and_as_people_save_them(agents):
    agents.case("a", [ROME], checks=[{"calls": "get_weather"}])
    name, description, schema = agents.tools[0].values()
    plain = {"name": name, "description": description}
    files = {
        "plain.json": [agents.tools[0]],
        "plain.yaml": [agents.tools[0]],
        "openai.json": [{"type": "function", "function": agents.tools[0] | {"strict": False}}],
        "anthropic.json": [plain | {"input_schema": schema}],
        "mcp.json": {"tools": [plain | {"inputSchema": schema}]},
    }
    made = 0
    for file, content in files.items():
        path = agents.project.write(file, content)
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
        result = agents.run(tools=file)
        assert result.code == 0, result.text
        made += result.report["calls"]["made"]
    assert made == 1


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"tools": [{"name": "a", "paramters": {}}]}, "Did you mean `parameters`?"),
        ({"tools": [{"name": "a", "parameters": {"city": "string"}}]}, "JSON Schema of an object"),
        ({"tools": [{"name": "a", "parameters": {"properties": {"x": {"type": "text"}}}}]}, "not a valid"),
        ({"tools": [{"name": "a"}, {"name": "a"}]}, "two tools"),
        ({"tools": "absent.json"}, "absent.json"),
        ({"max_turns": -1}, "`max_turns` must be"),
        ({"checks": [{"not_calls": ["wipe_all"]}]}, "Did you mean `wipe`?"),
        ({"mocks": {"wipe": {"python": "absent.py:f"}}}, "absent.py"),
    ],
)
def test_a_faulty_agent_is_refused_before_any_call(agents, keys, said):
    agents.case("one", "x", checks=["json"])
    result = agents.run(**keys)
    assert (result.code, agents.server.requests) == (2, []) and said in " ".join(result.text.split())
