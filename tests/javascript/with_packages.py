"""The openai, Anthropic and Vercel packages, and the example, against the scripted server."""

import json
import shutil

from support.applications import edit
from support.formats import in_any_format
from support.node import install_packages
from support.project import REPOSITORY
from support.tapped import spent

CLIENTS = """
import OpenAI from "openai";
import Anthropic from "@anthropic-ai/sdk";
import { createOpenAI } from "@ai-sdk/openai";
import { generateObject, generateText, stepCountIs, streamObject, streamText, tool } from "ai";
import { z } from "zod";

const at = { baseURL: `${process.env.URL}/v1`, apiKey: "none" };
const [gpt, vercel] = [new OpenAI(at), createOpenAI(at)];
const claude = new Anthropic({ ...at, baseURL: process.env.URL });
const chat = (content: string) => ({ model: "m", max_tokens: 9, messages: [{ role: "user", content }] });
const lookup = tool({ inputSchema: z.object({ city: z.string() }), execute: () => ({ population: 1 }) });
const model = vercel.chat("m");
const agent = (prompt: string) => ({ model, prompt, tools: { lookup }, stopWhen: stepCountIs(3) });
const city = (prompt: string) => ({ model, prompt, schema: z.object({ city: z.string() }) });
"""
WAYS = {
    "openai": "gpt.chat.completions.create(chat(q))",
    "openai_events": "gpt.chat.completions.create({ ...chat(q), stream: true })",
    "openai_helper": "gpt.chat.completions.stream(chat(q))",
    "responses": "gpt.responses.create({ model: 'm', input: q })",
    "responses_events": "gpt.responses.create({ model: 'm', input: q, stream: true })",
    "anthropic": "claude.messages.create(chat(q))",
    "anthropic_events": "claude.messages.create({ ...chat(q), stream: true })",
    "anthropic_helper": "claude.messages.stream(chat(q))",
    "vercel_with_tool": "generateText({ ...agent(q), model: vercel.responses('m') })",
    "vercel_messages_with_tool": "generateText(agent(q)).then((result) => result.response.messages)",
    "vercel_stream_with_tool": "streamText(agent(q))",
    "vercel_text_stream": "streamText({ model, prompt: q }).textStream",
    "vercel_route_with_tool": "streamText(agent(q)).toUIMessageStreamResponse()",
}


def run(project, server, ways, checks, *flags, **keys):
    listed = "".join(f"  {name}: (q: string) => {code},\n" for name, code in ways.items())
    answer = "export const answer = ({ way }: { way: string }) => ways[way](`${way}?`);"
    project.write("app.mts", f"{CLIENTS}\nconst ways = {{\n{listed}}};\n{answer}")
    cases = [{"id": way, "vars": {"way": way}, "checks": checks(way)} for way in ways]
    project.suite(javascript="app.mts:answer", cases=cases, **keys)
    result = project.run(*flags, env={"URL": server.url})
    assert result.code == 0 and set(result.statuses.values()) == {"pass"}, result.text
    return result


def lyon(way):
    return [{"equals": "Lyon"}, {"calls": ["lookup"] * ("tool" in way), "order": "exact"}]


def test_each_call_is_read_given_to_its_own_sample_and_replayed(project, server):
    install_packages(project)
    server.script, calls = in_any_format, sum(2 if "tool" in way else 1 for way in WAYS)
    first, again = run(project, server, WAYS, lyon), run(project, server, WAYS, lyon, "--offline")
    assert (spent(first), spent(again), len(server.requests)) == ((calls, 0), (0, calls), calls)
    for way, case in first.cases.items():
        for call in case["samples"][0]["model_calls"]:
            assert (call["messages"][0]["content"], call["usage"]["input"]) == (f"{way}?", 10)


def test_results_show_their_tool_calls_without_the_tap(project, server):
    install_packages(project)
    server.script = in_any_format
    run(project, server, {way: WAYS[way] for way in WAYS if "tool" in way}, lyon, model_calls="off")


def test_vercels_objects_are_the_answer(project, server):
    def as_json(request):
        reply = in_any_format(request)
        if isinstance(reply.body, dict):
            return json.dumps({"city": "Lyon"})
        halves = (chunk.replace(b'"Ly"', rb'"{\"city\": \"Ly"') for chunk in reply.body)
        reply.body = (chunk.replace(b'"on"', rb'"on\"}"') for chunk in halves)
        return reply

    install_packages(project)
    server.script = as_json
    ways = {"whole": "generateObject(city(q))", "streamed": "streamObject(city(q))"}
    run(project, server, ways, lambda way: [{"equals": {"city": "Lyon"}}])


def test_the_example_passes_and_its_old_code_shows_a_break(project, server):
    shutil.copytree(REPOSITORY / "examples/typescript", project.path, dirs_exist_ok=True)
    shutil.rmtree(project.path / "node_modules", ignore_errors=True)
    install_packages(project)
    server.script = lambda request: request.prompt
    project.write(".env", f"OPENAI_BASE_URL={server.url}/v1")
    edit(project, "stillgood.yaml", ("local:HuggingFaceTB/SmolLM2-360M-Instruct", "openai:small"))
    project.commit()
    assert (result := project.run()).code == 0 and spent(result) == (2, 0), result.text
    edit(project, "shop.ts", ("Policy: ${policy}", "Policy: ${topic}"))
    statuses = project.run("--against", "main").statuses
    assert statuses == {"refund": "regressed", "delivery": "regressed", "jobs": "pass"}
