"""The assertions about a context, and `answer-relevance`."""

import pytest
from support.node import needs_node
from support.promptfoo import provider, ruling, write_config
from support.server import Reply

VARIABLES = {"say": "In Oslo.", "query": "Where?", "context": "It is in Oslo. It is old. It is red."}


def claims(*verdicts):
    return {"claims": [{"claim": "so", "supported": one} for one in verdicts]}


def judged_by(project, server, assertion, variables=VARIABLES, **keys):
    tests = [{"vars": variables, "assert": [{"provider": provider(server)} | assertion]}]
    write_config(project, tests=tests, **keys)
    return project.run()


@pytest.mark.parametrize(
    ("assertion", "reply", "code"),
    [
        ({"type": "context-faithfulness"}, claims(True, False), 0),
        ({"type": "context-faithfulness"}, claims(True, False, False), 1),
        ({"type": "context-faithfulness"}, claims(), 1),
        ({"type": "not-context-faithfulness"}, claims("no"), 3),
        ({"type": "context-recall", "value": "Oslo", "threshold": 0.9}, claims(True), 0),
        ({"type": "context-recall", "value": "Oslo", "threshold": 0.9}, claims(True, False), 1),
        ({"type": "context-relevance"}, {"needed": [1, 3]}, 0),
        ({"type": "context-relevance"}, {"needed": [1, 1]}, 1),
        ({"type": "context-relevance"}, {"needed": [1, 4]}, 3),
    ],
)
def test_the_score_is_a_share_of_what_the_judge_lists(project, server, assertion, reply, code):
    server.script = ruling(**reply)
    assert judged_by(project, server, assertion).code == code
    assert "It is old." in server.requests[0].prompt


def test_a_test_with_no_context_is_refused_before_any_call(project, server):
    result = judged_by(project, server, {"type": "context-faithfulness"}, {"say": "x", "query": "x"})
    assert (result.code, server.requests) == (2, []) and "`context`" in result.text


@needs_node
@pytest.mark.parametrize(("found", "code"), [('["a passage"]', 0), ("[]", 1)])
def test_the_context_may_come_from_the_answer_before_its_tests_transform(project, server, found, code):
    server.script = ruling(**claims(True))
    assertion = {"type": "context-faithfulness", "contextTransform": "JSON.parse(output).found"}
    variables = {"say": f'{{"said": "so", "found": {found}}}', "query": "Where?"}
    default = {"options": {"transform": "JSON.parse(output).said"}}
    assert judged_by(project, server, assertion, variables, defaultTest=default).code == code
    assert ["a passage" in one.prompt for one in server.requests] == [True] * (not code)


@pytest.mark.parametrize(
    ("questions", "code"), [(["Where is it?", "Where?", "Why?"], 0), (["Why?"], 1), ([], 3)]
)
def test_an_answer_is_relevant_if_it_fits_questions_like_the_query(project, server, questions, code):
    def script(request):
        if "input" not in request.body:
            return ruling(questions=questions)
        vectors = [[1, 0] if "Where" in text else [0, 1] for text in request.body["input"]]
        return Reply({"data": [{"index": at, "embedding": one} for at, one in enumerate(vectors)]})

    server.script = script
    both = {"text": provider(server), "embedding": provider(server) | {"id": "openai:embedding:vectors"}}
    assert judged_by(project, server, {"type": "answer-relevance", "provider": both}).code == code
