"""Labels in format 1 still open whole, and still belong to the same answers."""

import shutil
from pathlib import Path

from support.project import Project
from support.review import Reviewing
from support.server import chat

CALL = {"id": "1", "type": "function", "function": {"name": "look_up", "arguments": '{"order": 7}'}}


def script(request):
    if "Criterion" in request.prompt:
        return chat('{"reason": "It is supported.", "verdict": "pass"}')
    return chat(None, tool_calls=[CALL]) if "order 7" in request.prompt else f"You said: {request.prompt}"


def test_labels_open_and_name_the_same_answers(tmp_path, server):
    shutil.copytree(Path(__file__).with_name("labels-1"), tmp_path, dirs_exist_ok=True)
    project, server.script = Project(tmp_path), script
    project.write("stillgood.yaml", project.read("stillgood.yaml").replace("http://127.0.0.1:1", server.url))
    text = project.cli("calibrate").text
    assert "2 of 3" in text and "1 label from outside" in text and "Skipped: 1" in text
    asked = "\n".join(request.prompt for request in server.requests)
    for words in (
        "Returns take 30 days.",
        "user: Hello",
        'look_up({"order": 7})',
        "You said: Write to [email]",
    ):
        assert words in asked

    project.run()
    web = Reviewing(project).load()
    try:
        assert [answer["case"] for answer in web.upcoming("doubtful")] == ["skipped"]
        assert "It only repeats." in [label["gist"] for label in web.post("agreement")["latest"]]
    finally:
        web.kill()
