import json
import re
import shutil
from importlib.util import find_spec

import pytest
from support.project import REPOSITORY
from support.real_servers import serve_llama, small_gguf
from support.server import Reply

ONE_THREAD = {"OMP_NUM_THREADS": "1"}  # PyTorch's threads spin while another test has the core.
needs_means = pytest.mark.skipif(
    not (find_spec("torch") and find_spec("transformers")), reason="the `means` extra is not installed"
)
FILLER = (
    "Our shop opened in a small town. We sell kettles, toasters and pans. Parcels leave each morning. " * 25
)


def pairs(key, *rows):
    return {
        f"row-{n}": {"vars": {"response": row[0]}, "checks": [{key: row[1]}]} for n, row in enumerate(rows)
    }


@pytest.fixture
def embeddings(server):
    """A service whose embedding counts the letters a, b and c."""

    def embed(request):
        texts = request.body["input"]
        if "refused" in texts:
            return Reply({"error": {"message": "bad input"}}, 400)
        data = [{"index": n, "embedding": [text.count(c) for c in "abc"]} for n, text in enumerate(texts)]
        return Reply({"data": data, "usage": {"prompt_tokens": 1000 * len(texts)}})

    server.script = embed
    return server.model | {"price": {"input": 1, "output": 0}}


def test_a_service_is_asked_in_batches_once_for_each_text(project, server, recorded, embeddings):
    recorded({f"c{n}": "a" * n for n in range(2, 62)}, {"similar": {"to": ["b", "a"], "model": embeddings}})
    result = project.run()
    assert (result.code, len(server.requests), result.report["usd"]) == (0, 2, pytest.approx(0.062))
    assert project.run("--offline").code == 0 and len(server.requests) == 2


def test_scores_errors_and_long_texts_from_a_service(project, recorded, embeddings):
    answers = {
        "near": "aab",
        "far": "abb",
        "blank": " ",
        "refused": "refused",
        "zero": "x",
        "long": "a " * 4000 + "b " * 8000,
    }
    recorded(answers, {"similar": "a", "model": embeddings})
    found = [(one["outcome"], one["score"]) for one in project.run().verdicts if one["name"] == "similar"]
    assert found[:5] == [("pass", 0.8944), ("fail", 0.4472), ("fail", 0), ("error", None), ("error", None)]
    assert found[5] == ("fail", pytest.approx(0.447, abs=0.01))


def test_embeddings_keep_to_a_dollar_budget(project, server, recorded, embeddings):
    answers = {f"c{n}": "a" * n for n in range(1, 200)}
    recorded(answers, {"similar": "a", "model": server.model}, budget={"usd": 0.01})
    assert project.run().code == 2
    recorded(answers, {"similar": "a", "model": embeddings}, budget={"usd": 0.01})
    assert (project.run().code, len(server.requests)) == (3, 1)


@pytest.mark.parametrize(
    ("check", "message"),
    [
        ({"similar": None}, "no `expected`"),
        ({"similar": " "}, "empty text"),
        ({"similar": {"to": "x", "min": 80}}, "at most 1"),
        ({"similar": {"to": "x", "min": 0}}, "above 0"),
        ({"similar": "x", "model": "anthropic:claude-haiku-5-5"}, "no embeddings"),
        ({"means": "x", "model": "openai:gpt-5"}, "`by: judge`"),
    ],
)
def test_a_faulty_check_is_refused(project, recorded, check, message):
    recorded({"a": "Hi"}, check)
    result = project.run()
    assert result.code == 2 and message in result.text


@pytest.mark.real_model
def test_local_embeddings_read_to_the_end_and_a_rerun_loads_no_model(project, recorded):
    rows = [
        ("We will give you your money back.", {"to": ["It rains.", "You will get a refund."], "min": 0.5}),
        ("It rains in Oslo.", "You will get a refund."),
        (
            FILLER + "The volcano erupted, and lava buried the zoo. " * 10,
            {"to": FILLER + "Bye.", "min": 0.99},
        ),
    ]
    recorded(pairs("similar", *rows))
    first = project.run()
    assert [verdict["outcome"] for verdict in first.verdicts] == ["pass", "fail", "fail"], first.text
    assert first.report["calls"]["made"] == 0
    project.write("broken/onnxruntime.py", "raise ImportError")
    env = {"PYTHONPATH": str(project.path / "broken")}
    assert project.run(env=env).verdicts == first.verdicts
    assert project.run("--fresh", env=env).code == 3


@pytest.mark.real_model
def test_a_golden_by_similarity_and_the_best_bar(project, recorded, found):
    for name in ("near", "far"):
        project.write(f"expected/{name}.md", "Your parcel ships tomorrow.")
    answers = {"near": "Your parcel will ship tomorrow.", "far": "We have no kettles."}
    recorded(answers, {"golden": "expected", "by": "similarity"}, {"similar": "A parcel ships."})
    verdicts = found(project.run())
    assert verdicts["near"][0] == "pass" and "below 0.8): [-Your" in verdicts["far"][1]
    project.write("labels.csv", f"output,label\n{answers['near']},pass\n{answers['far']},fail")
    assert "The best bar is `min: 0." in project.cli("calibrate", "labels.csv").text


@pytest.mark.real_model
@needs_means
def test_means_tells_facts_apart_where_cosine_cannot(project, recorded):
    approved, not_prime = "The refund is approved.", "6086 is not a prime number."
    working = "To determine if 6086 is a prime number, we look for divisors. It is even."
    rows = [
        ("We will give you your money back.", "You will get a refund.", "pass"),
        ("Your parcel ships tomorrow.", "The package will be sent tomorrow.", "pass"),
        ("The refund is not approved.", approved, "fail"),
        ("You can return it within 30 days.", "You can return it within 14 days.", "fail"),
        ("Alice paid Bob.", "Bob paid Alice.", "fail"),
        (FILLER, approved, "fail"),
        (f"{FILLER} Your refund is approved.", approved, "pass"),
        (f"Your refund is approved. {FILLER} Correction: your refund is not approved.", approved, "fail"),
        (f"{working} Therefore, {not_prime}", not_prime, "pass"),
        (f"{working} Therefore, 6086 is a prime number.", not_prime, "fail"),
        ("Your refund is approved.", [approved, "The parcel is lost."], "fail"),
        ("Your refund is approved.", f"{approved} The parcel is lost.", "fail"),
    ]
    cases = pairs("means", *rows)
    cases["none"] = {
        "vars": {"response": approved},
        "checks": [{"not_means": ["It is lost.", "We approved the refund."]}],
    }
    reworded = {
        "same": "Hi Ann!\nWe have approved your refund.",
        "flipped": "Hi Ann!\nYour refund is not approved.",
    }
    for name, answer in (
        reworded | {"more": "Hi Ann!\nYour refund is approved. The kettle is free."}
    ).items():
        project.write(f"expected/{name}.md", "Hi Ann!\nYour refund is approved.")
        cases[name] = {"vars": {"response": answer}, "checks": [{"golden": "expected", "by": "meaning"}]}
    recorded(cases)
    result = project.run(env=ONE_THREAD)
    wanted = [*(row[2] for row in rows), "fail", "pass", "fail", "fail"]
    assert [verdict["outcome"] for verdict in result.verdicts] == wanted, result.text


@pytest.mark.real_model
def test_a_model_may_be_a_folder(project, recorded):
    from huggingface_hub import hf_hub_download

    for file in ("tokenizer.json", "onnx/model.onnx"):
        project.write(f"models/mini/{file}", b"").unlink()
        (project.path / "models/mini" / file).symlink_to(hf_hub_download("Xenova/all-MiniLM-L6-v2", file))
    recorded({"a": "Thanks!"}, {"similar": "Thank you!", "min": 0.5, "model": "local:models/mini"})
    assert project.run("--offline").code == 0


@pytest.mark.real_model
@needs_means
def test_the_example_passes_and_can_fail(project):
    shutil.copytree(REPOSITORY / "examples/support_reply", project.path, dirs_exist_ok=True)
    assert project.run(env=ONE_THREAD).code == 0
    project.write("tickets.yaml", project.read("tickets.yaml").replace("have approved", "have not approved"))
    result = project.run(env=ONE_THREAD)
    assert result.code == 1 and [each["outcome"] for each in result.verdicts[:3]] == ["fail", "pass", "fail"]


def test_the_examples_judges_are_asked_and_measured(project, server):
    def approve(schema):
        if "properties" in schema:
            return {name: approve(part) for name, part in schema["properties"].items()}
        return {"A": "tie", 1: 5}.get(first := schema.get("enum", ["fine"])[0], first)

    shutil.copytree(REPOSITORY / "examples/support_reply", project.path, dirs_exist_ok=True)
    suite = re.sub(
        "(?m)^judge_model: .*", f"judge_model: {json.dumps(server.model)}", project.read("judged.yaml")
    )
    project.write("judged.yaml", suite)
    server.script = lambda r: json.dumps(approve(r.body["response_format"]["json_schema"]["schema"]))
    assert project.run("judged.yaml").code == 0
    text = project.cli("calibrate", "labels.csv", "judged.yaml", "--check", "helpful").text
    assert "2 of 2 labelled fail" in text


@pytest.mark.real_model
def test_a_real_server_embeds_and_one_long_text_spoils_no_other(project, recorded):
    with serve_llama(small_gguf(), purpose="embed") as llama:
        for settings, outcome in (({}, "error"), ({"context_tokens": 512}, "fail")):
            model = llama.model(price={"input": 1, "output": 0}, **settings)
            recorded(
                {"short": "Hello", "long": "word " * 600}, {"similar": "Hello", "min": 0.999, "model": model}
            )
            result = project.run(env=llama.env)
            assert [verdict["outcome"] for verdict in result.verdicts] == ["pass", outcome], result.text
        assert result.report["usd"] > 0
