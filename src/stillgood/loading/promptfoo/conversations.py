"""Which tests lead up to which, for a prompt that reads `_conversation`."""

from collections import defaultdict
from typing import Any

from stillgood.checks.promptfoo.variables import CONVERSATION, EARLIER_TURNS
from stillgood.loading.promptfoo.cases.tests import Test
from stillgood.loading.promptfoo.reading import Reading

_MOST_TURNS = 100


def with_earlier_turns(tests: list[Test], reading: Reading) -> list[dict[str, Any]]:
    """The variables of each test. Those with one `conversationId`, or with none, make one conversation."""
    conversations: dict[str, list[dict[str, Any]]] = defaultdict(list)
    found = []
    for test in tests:
        earlier = conversations[repr(test.metadata.get("conversationId"))]
        if test.option("disableConversationVar").value or CONVERSATION in test.vars:
            reading.unsupported("a test that turns off or sets its prompt's `_conversation`", test.where)
        if len(earlier) == _MOST_TURNS:
            remedy = "Part its tests by `metadata.conversationId`."
            reading.unsupported(f"a conversation of over {_MOST_TURNS} turns", test.where, remedy)
        found.append(test.vars | ({EARLIER_TURNS: earlier[:_MOST_TURNS]} if earlier else {}))
        earlier.append(test.vars)
    return found
