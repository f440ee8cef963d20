import pytest
import yaml

LLM = """
    from openai import OpenAI
    open("was-run", "w")
    def complete(messages):
        return OpenAI().chat.completions.create(model="m", messages=messages).choices[0].message.content
"""


def test_the_outermost_function_gets_a_suite_that_is_not_green_until_it_is_filled_in(project, server):
    project.write("llm.py", LLM)
    project.write(
        "app.py",
        """
        import llm
        def answer(question, history=()): return llm.complete([{"role": "user", "content": question}])
        def tidy(text): return text.strip()
        def main(): print(answer(input()))
        """,
    )
    project.write("tests/test_app.py", "def check(question): return answer(question)")
    project.write("broken.py", "def (")
    assert "add cases to stillgood.yaml" in project.cli("init").text
    assert not (project.path / "was-run").exists()
    written = project.read("stillgood.yaml")
    assert (
        written.startswith("python: app.py:answer") and "llm.py:complete" in written and "tidy" not in written
    )
    env = {"OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": "none"}
    result = project.run(env=env)
    assert (result.code, server.requests) == (2, []) and "no cases" in result.text
    project.write("stillgood.yaml", written.replace("# - {", "- {").replace("...", "Hello"))
    assert project.run(env=env).code == 0


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("import anthropic\nasync def ask(q): await client.messages.create()", "app.py:ask"),
        ("from google import genai\ndef ask(q): client.models.generate_content()", "app.py:ask"),
        ("from litellm import completion\ndef ask(q): completion()", "app.py:ask"),
        ("import langchain_openai\ndef ask(q): (prompt | llm).invoke(q)", "app.py:ask"),
        ("import pydantic_ai\ndef build(x): subprocess.run(x)\ndef ask(q): agent.run_sync(q)", "app.py:ask"),
        ("import ollama\n@app.post('/')\ndef route(r): ask(r)\ndef ask(q): ollama.chat()", "app.py:ask"),
        ("import ollama\nclass Bot:\n def ask(self, q): ollama.chat()\nbot = Bot()", "app.py:bot.ask"),
        ("import twilio\ndef text(to): client.messages.create()", None),
    ],
)
def test_each_sdk_is_recognised(project, source, target):
    project.write("app.py", source)
    project.cli("init")
    assert yaml.safe_load(project.read("stillgood.yaml")).get("python") == target


def test_a_method_gets_a_function_that_calls_it(project):
    source = """
        class Bot:
            def ask(self, question):
                if not question:
                    import ollama
                    ollama.chat()
                return question
    """
    project.write("shop/bot.py", source)
    project.cli("init")
    filled = project.read("stillgood.yaml").replace("# - {", "- {").replace("...", "Hello")
    project.write("stillgood.yaml", filled)
    assert project.run().code == 0
