"""Runs a function for each way to call a model, twice, and prints what was seen. The test starts it."""

import json
import os
import sys

import aiohttp
import anthropic
import boto3
import litellm
import openai
import pydantic_ai
import respx
from agents import Agent, OpenAIResponsesModel, Runner, function_tool
from google import genai
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from support.formats import in_any_format
from support.server import ScriptedServer, chat

from stillgood import Case, Suite, checks

server = ScriptedServer()
server.script = in_any_format
AT = {"base_url": server.url, "api_key": "none"}
WAYS = {}


def way(function):
    WAYS[function.__name__] = function


def user(q):
    return [{"role": "user", "content": q}]


def lookup(city: str) -> str:
    """Facts about a city."""
    return "population 500,000"


gpt, async_gpt = openai.OpenAI(**AT), openai.AsyncOpenAI(**AT)
claude, async_claude = anthropic.Anthropic(**AT), anthropic.AsyncAnthropic(**AT)
gemini = genai.Client(api_key="none", http_options={"base_url": server.url})
bedrock = boto3.client(
    "bedrock-runtime", "us-east-1", endpoint_url=server.url, aws_access_key_id="a", aws_secret_access_key="b"
)


@way
def openai_sync(q):
    return gpt.chat.completions.create(model="m", messages=user(q))


@way
async def openai_async_stream(q):
    chunks = await async_gpt.chat.completions.create(model="m", messages=user(q), stream=True)
    return "".join([choice.delta.content or "" async for chunk in chunks for choice in chunk.choices])


@way
def openai_stored_prompt(q):
    return gpt.responses.create(prompt={"id": "p", "variables": {"q": q}}).output_text


@way
def anthropic_stream(q):
    with claude.messages.stream(model="m", max_tokens=9, messages=user(q)) as stream:
        return stream.get_final_text()


@way
async def anthropic_async(q):
    return (await async_claude.messages.create(model="m", max_tokens=9, messages=user(q))).content[0].text


@way
def gemini_sync(q):
    return gemini.models.generate_content(model="m", contents=q).text


@way
async def gemini_async(q):
    return (await gemini.aio.models.generate_content(model="m", contents=q)).text


@way
async def gemini_async_stream(q):
    return "".join(
        [each.text async for each in await gemini.aio.models.generate_content_stream(model="m", contents=q)]
    )


@way
def gemini_interaction(q):
    return gemini.interactions.create(model="m", input=q).output_text


@way
async def gemini_interaction_stream(q):
    events = await gemini.aio.interactions.create(model="m", input=q, stream=True)
    return "".join([event.delta.text async for event in events if event.event_type == "step.delta"])


@way
def bedrock_converse(q):
    reply = bedrock.converse(modelId="a.m:0", messages=[{"role": "user", "content": [{"text": q}]}])
    return reply["output"]["message"]["content"][0]["text"]


@way
def bedrock_converse_stream(q):
    reply = bedrock.converse_stream(modelId="a.m:0", messages=[{"role": "user", "content": [{"text": q}]}])
    return "".join(
        each["contentBlockDelta"]["delta"]["text"] for each in reply["stream"] if "contentBlockDelta" in each
    )


def for_claude(q):
    return json.dumps({"anthropic_version": "1", "max_tokens": 9, "messages": user(q)})


@way
def bedrock_invoke(q):
    return json.load(bedrock.invoke_model(modelId="a.m:0", body=for_claude(q))["body"])


@way
def bedrock_invoke_stream(q):
    reply = bedrock.invoke_model_with_response_stream(modelId="a.m:0", body=for_claude(q))
    return "".join(
        json.loads(each["chunk"]["bytes"]).get("delta", {}).get("text", "") for each in reply["body"]
    )


@way
async def aiohttp_alone(q):
    async with aiohttp.ClientSession(server.url, raise_for_status=True) as session:
        reply = await session.post("/chat/completions", json={"model": "m", "messages": user(q)})
        return await reply.json()


@way
def litellm_batch(q):
    (reply,) = litellm.batch_completion("openai/m", [user(q)], **AT)
    return reply.choices[0].message.content


@way
async def litellm_async(q):
    return (await litellm.acompletion("anthropic/m", user(q), max_tokens=9, **AT)).choices[0].message.content


@way
async def litellm_async_stream(q):
    chunks = await litellm.acompletion("openai/m", user(q), stream=True, **AT)
    return "".join([choice.delta.content or "" async for chunk in chunks for choice in chunk.choices])


chat_model = ChatOpenAI(model="m", **AT).bind_tools([lookup])
plan = StateGraph(MessagesState)
plan.add_node("model", lambda state: {"messages": [chat_model.invoke(state["messages"])]})
plan.add_node("tools", ToolNode([lookup]))
plan.add_edge(START, "model").add_conditional_edges("model", tools_condition).add_edge("tools", "model")
graph = plan.compile()


@way
def langgraph_with_tool(q):
    return graph.invoke({"messages": user(q)})


@way
async def langgraph_async_stream_with_tool(q):
    pieces = graph.astream({"messages": user(q)}, stream_mode="messages")
    return "".join([piece.content async for piece, at in pieces if at["langgraph_node"] == "model"])


agent = Agent("a", model=OpenAIResponsesModel("m", async_gpt), tools=[function_tool(lookup)])


@way
async def agents_with_tool(q):
    return await Runner.run(agent, q)


@way
async def agents_stream_with_tool(q):
    result = Runner.run_streamed(agent, q)
    async for _ in result.stream_events():
        pass
    return result.final_output


def typed_agent():
    return pydantic_ai.Agent(OpenAIChatModel("m", provider=OpenAIProvider(**AT)), tools=[lookup])


@way
def pydantic_ai_with_tool(q):
    return typed_agent().run_sync(q)


@way
async def pydantic_ai_stream_with_tool(q):
    async with typed_agent().run_stream(q) as result:
        return await result.get_output()


def run(function, **keys):
    cases = [Case(vars={"q": f"{function.__name__} {number}"}) for number in range(3)]
    wanted = [checks.Equals("Lyon"), checks.Calls(["lookup"] * ("tool" in function.__name__), order="exact")]
    before = len(server.requests)
    result = Suite(target=function, cases=cases, checks=wanted, **keys).run()
    samples = [(case.vars["q"], case.samples[0]) for case in result.suites[0].cases]
    return {
        "problems": [each.reason for _, sample in samples for each in sample.problems] + result.notes,
        "sent": len(server.requests) - before,
        "made": result.calls.made,
        "cached": result.calls.cached,
        "tokens": [sample.usage and sample.usage.total for _, sample in samples],
        "own": all(q in str(call) for q, sample in samples for call in sample.model_calls),
    }


def mocked(text):
    def ask():
        import httpx

        return httpx.post(f"{server.url}/chat/completions", json={"model": "m", "messages": []}).json()

    with respx.mock as mock:
        mock.post().respond(json=chat(text).body)
        return Suite(target=ask, cases=[Case()], checks=[checks.Equals(text)]).run().verdict


seen = {"mocked before": mocked("one")} | {name: [run(each), run(each)] for name, each in WAYS.items()}
with open(sys.argv[1], "w") as file:  # noqa: PTH123
    json.dump(seen | {"mocked after": mocked("two")}, file)
os._exit(0)  # The frameworks' threads take seconds to wind up.
