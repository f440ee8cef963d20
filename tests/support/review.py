"""`stillgood review --web` as a process, and a client that does what its page does."""

import json
import re
from http.client import HTTPConnection
from urllib.parse import urlsplit

from support.server import chat


class Refusal(Exception):
    pass


class Reviewing:
    def __init__(self, project, *args, env=None):
        self.process = project.start("review", "--web", "--no-open", *args, env=env)
        found = re.search(r"http://\S+", self.process.stdout.readline())
        assert found, self.process.communicate()
        self.address = found[0]
        self._parts = urlsplit(self.address)
        self.port, self.query = self._parts.port, self._parts.query

    def send(self, method, path, body=None, **headers):
        """The status, headers and text of the reply. A header that is None is left out."""
        connection = HTTPConnection("127.0.0.1", self.port)
        try:
            headers = {"Origin": f"http://{self._parts.netloc}"} | headers
            connection.request(method, path, body, {name: text for name, text in headers.items() if text})
            reply = connection.getresponse()
            return reply.status, reply.headers, reply.read().decode()
        finally:
            connection.close()

    def load(self):
        """The data of the page."""
        status, _, text = self.send("GET", f"/?{self.query}")
        assert status == 200, text
        self.data = json.loads(re.search(r'(?s)<script id="data"[^>]*>(.*?)</script>', text)[1])
        self.run, self.changes = self.data["extension"]["run"], self.data["extension"]["changes"]
        return self

    def post(self, action, **request):
        request = {"run": self.run, "suite": self.data["extension"]["suites"][0]["name"]} | request
        status, _, text = self.send("POST", f"/{action}?{self.query}", json.dumps(request))
        if status != 200:
            raise Refusal(text)
        return json.loads(text)

    def upcoming(self, order="random"):
        return self.post("queue", order=order)["answers"]

    def label(self, answer, grade, order="random", note=""):
        opinion = grade and {"label": grade, "random": order == "random", "note": note}
        replacing = answer["label"] and answer["label"]["at"]
        return self.post("label", order=order, id=answer["id"], opinion=opinion, replacing=replacing)[
            "answer"
        ]

    def decide(self, change, choice):
        return self.post("decide", id=change["id"], replaces=change["replaces"], choice=choice)

    def kill(self):
        """Returns what it printed as errors."""
        self.process.kill()
        return self.process.communicate()[1]


def judged_suite(project, server, answers, **keys):
    """Recorded answers by id, run once. The judge fails those that hold "rude"."""

    def judge(request):
        is_rude = "rude" in request.prompt
        reason = "It scolds the customer." if is_rude else "It is courteous."
        return chat(json.dumps({"reason": reason, "verdict": "fail" if is_rude else "pass"}))

    server.script = judge
    cases = [
        {"id": name, "vars": {"question": f"About {name}?", "reply": text}} for name, text in answers.items()
    ]
    project.write("cases.yaml", cases)
    usual = {"output": "{{ reply }}", "judge_model": server.model, "checks": [{"judge": "It is polite."}]}
    project.suite(**usual | keys, cases="cases.yaml")
    return project.run()


def saved_labels(project):
    lines = project.read("stillgood.labels.jsonl").splitlines()
    return {label["case"]: label for label in map(json.loads, lines)}
