import pytest
from support.server import chat
from support.suites import chat_suite


class Bot:
    """A model that answers `bad` to each case that its prompt says to break, and `fine` to the others."""

    def __init__(self, project, server):
        self.project, self.server = project, server
        self.served, self.tokens = "bot-1", 10
        server.script = self.answer

    def answer(self, request):
        rules, _, name = request.prompt.rpartition("\n")
        text = "bad" if name in rules.split() or "everything" in rules else "fine"
        return chat(text, model=self.served, usage=(self.tokens, 0))

    def suite(self, cases, *broken, **keys):
        self.project.write(
            "prompt.md", "\n".join(["Be good.", *(f"Break {name}" for name in broken), "{{ input }}"])
        )
        chat_suite(self.project, self.server, cases, prompt="prompt.md", **keys)


@pytest.fixture
def bot(project, server):
    return Bot(project, server)
