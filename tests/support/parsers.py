"""Our parsers, each with valid samples and a function that reads one and asserts what must always hold."""

import io
import json
import zipfile
from functools import partial
from pathlib import Path
from types import SimpleNamespace

from stillgood.approvals.changed import is_as_kept
from stillgood.approvals.corrections import Correction
from stillgood.calls.node.signature import signature_of
from stillgood.calls.options import Options
from stillgood.calls.tap.messages import Reply, model_request
from stillgood.calls.tap.reading import answer_in, messages_of
from stillgood.checks.promptfoo.patterns import compile_javascript
from stillgood.core.chat import Output
from stillgood.core.errors import CallError, SuiteError
from stillgood.core.run import CaseResult, Sample
from stillgood.engine.prepare import PreparedSuite
from stillgood.loading.suites.load import load_suites
from stillgood.models.wire.event_stream import EventStream
from stillgood.models.wire.transcripts import read_transcript
from stillgood.store.baseline import read_baseline, write_baseline
from stillgood.targets.app.javascript_sources import files_of_script, without_optional
from stillgood.text.labels import Labels
from stillgood.text.numbers import numbers
from stillgood.text.privacy import find_private, mask
from stillgood.text.prose.sentences import count_sentences, sentences
from stillgood.text.refusals import find_refusal
from stillgood.text.search import plain
from stillgood.text.syntax.template import PromptTemplate, Syntax
from stillgood.tools.calibrate.labels import LabelsFile
from stillgood.tools.cases.harvest import harvest
from stillgood.tools.cases.rejects import add_reject
from stillgood.tools.draft.documents import Documents
from stillgood.tools.draft.form import Form
from stillgood.tools.draft.safety import Dropped
from stillgood.tools.draft.temptations import Temptation
from stillgood.tools.draft.topics import read_reply
from support.formats import in_any_format

REFUSALS = (SuiteError, CallError, Dropped)
"""The errors that a user is shown in plain words."""
PARSERS = {}
"""By name, pairs of a valid sample and the function that reads it, in a folder where it may write."""

VARIABLES = {
    "q": "Why?",
    "n": "2",
    "ARGUMENTS": "",
    "tags": '["a", "b"]',
    "user": {"name": "Ann", "pets": [{"kind": "cat"}]},
}
MODEL = "model: {id: 'openai-compatible:m', base_url: 'http://127.0.0.1:9/v1'}\n"
CHECKS = "checks: [{contains: x}]\n"
RECORDED = "output: '{{ q }}'\nchecks: [equals]\n"


def add(name, read, *samples, **options):
    PARSERS.setdefault(name, []).extend((sample, partial(read, **options)) for sample in samples)


def write(file, text):
    Path(file).write_bytes(text.encode())
    return Path(file)


def load(file="stillgood.yaml"):
    return PreparedSuite(load_suites([Path(file)])[0], Options())


def template(text, **syntax):
    read = PromptTemplate(text := text.replace("\0", ""), None, Syntax(**syntax)).fitted(VARIABLES)
    read.refuse_unfilled(VARIABLES, read.variables)
    assert len(read.without_syntax("_")) == len(text)
    rendered = read.render(VARIABLES)
    assert syntax or {"{", "}", "$"} & set(text) or rendered.split() == text.split()


add("placeholders", template, 'Say {q} to {user[name]:>9} {n:.1f} as {{"a": 1}}', "$q costs $$5, ${n} $HOME")
add(
    "placeholders",
    template,
    "Run `{{ x }}` or\n```\n{% y %}\n```\non $ARGUMENTS <<a>> %b%",
    may_quote_code=True,
)
add("placeholders", template, "{{$q}} {# why #}{% raw %}{{ a }}{% endraw %} {{ user.name[1:] }}")
add("cells", template, "{% for t in tags | reverse if t != 'b' %}{{ t }}{% endfor %}{{ tags|join(', ') }}")
add("cells", template, "{% set m = n * 2 %}{% if not q and n > 1 or 'a' in tags %}{{ tags[0] }}{% endif %}")
add("role lines", template, "system:\nHi\n![thread]\n# user:\n{{ q }} ![a](b.png)", role_lines=True)
add("role lines", template, "{{ q }}\n[attach: a.png]", has_parts=True)
add(
    "Handlebars",
    template,
    '{{role "system"}}\n{{!-- why --}}\n{{#if q}}\n {{{q}}}\n{{else if n}}x{{/if}}',
    "\\{{ {{~json user indent=2~}} x",
    "{{#each user.pets}}{{@index}} {{this.kind}} {{../q}}{{/each}}{{#with user}}{{pets.[0].kind}}{{/with}}",
    style="handlebars",
)
add(
    "promptfoo",
    template,
    "{% if n === null %}{{ tags.length }}{% endif %}{{ user | dump }}",
    '[{"content": "{{q}}"}]',
    style="promptfoo",
)


def in_suite(text, file, suite):
    write("stillgood.yaml", suite)
    write(file, text)
    prepared = load()
    for each in prepared.cases:
        prepared.target.first_request(each.case)


def add_prompt(name, file, *samples):
    suite = f"prompt: {file}\n{MODEL}{CHECKS}cases: [{{vars: {{q: Why}}}}]"
    add(name, in_suite, *samples, file=file, suite=suite)


def lc(kind, **fields):
    return {"lc": 1, "id": ["langchain", kind], "kwargs": fields}


add_prompt(
    "front matter",
    "p.md",
    "---\nname: a\ntemperature: 0\nchangelog: [{v1: First}]\n---\n# 2026-01-02 New\n{{ q }}",
    '+++\nname = "a"\n+++\n{q}',
)
add_prompt(
    "prompt formats",
    "p.prompt",
    "---\nmodel: openai/gpt-4o\nconfig: {temperature: 0}\ninput: {schema: {'q?': string}, default: {q: a}}\n"
    "output: {schema: {'a?(array, As)': string, b(enum): [c], d: {e: 'number, E'}}}\n"
    '---\n{{role "user"}}{{q}}',
)
add_prompt(
    "prompt formats",
    "p.prompty",
    "---\nmodel: {api: chat, parameters: {max_tokens: 9}}\ntemplate: {format: jinja2}\n"
    "inputs: [{name: q, default: a}]\n---\nsystem:\nHi\nuser:\n{{ q }}",
)
add_prompt(
    "prompt formats",
    "p.json",
    json.dumps(
        lc(
            "ChatPromptTemplate",
            messages=[
                lc("MessagesPlaceholder", variable_name="history", optional=True),
                lc(
                    "ChatMessagePromptTemplate",
                    role="user",
                    prompt=lc("PromptTemplate", template="{q}", template_format="f-string"),
                ),
            ],
        )
    ),
    '{"_type": "few_shot", "examples": [{"a": 1}], "example_prompt": {"template": "{a}"}, "suffix": "{q}"}',
    '{"temperature": 0, "messages": [{"role": "user", "content": [{"type": "text", "text": "{{ q }}"}]}]}',
)
for file, sample in {
    "c.jsonl": '{"input": [{"role": "user", "content": "a"}], "q": "a", "ideal": ["a"]}',
    "c.json": '[{"status": "ACTIVE", "datasetId": "d", "input": {"q": "a"}, "expectedOutput": "a"}]',
    "c.csv": 'inputs,outputs,tags\n"{""q"": ""a""}","{""answer"": ""a""}","[\'b\']"\n',
    "c.yaml": "cases:\n- {name: a, inputs: {q: a}, expected_output: a, evaluators: [EqualsExpected]}",
}.items():
    add("exports", in_suite, sample, file=file, suite=f"{RECORDED}cases: {file}")
add(
    "extends",
    in_suite,
    f"{MODEL}{CHECKS}extends: []\nmessages: [{{role: user, content: '{{{{ q }}}}'}}]\n"
    "gate: {samples: 2}\nrejects: [{output: y, vars: {q: a}}]",
    file="base.yaml",
    suite="extends: [base.yaml]\nmodel: {temperature: 0}\nchecks: [json]\ncases: [{vars: {q: a}}]",
)


def promptfoo(text):
    load(write("promptfooconfig.yaml", text))


add(
    "promptfoo",
    promptfoo,
    "prompts: ['Say {{ q }}', {label: b, raw: 'Ask {{ q }}'}]\n"
    "providers: [echo, {id: 'openai:gpt-4o', config: {temperature: 0}}]\n"
    "defaultTest: {assert: [{$ref: '#/assertionTemplates/a'}]}\n"
    "assertionTemplates: {a: {type: regex, value: a+}}\n"
    "tests: [{vars: {q: [a, b]}, threshold: 0.5, assert: [{type: assert-set, assert: [{type: is-json}]}]}]",
    "prompts: ['{{ q }}']\ntests: [{vars: {q: a}, assert: [{type: contains, value: a, weight: 2}]}]\n"
    "providers: [{id: 'http://127.0.0.1:9', config: {method: POST, headers: null, body: ['{{prompt}}']}}]",
)
add("promptfoo", compile_javascript, r"^(?<a>[^\s\-a-f]{2,3}?|\u00e9\cA)\k<a>(?<!\d)\1.$")


def prose(text):
    assert "".join(sentences(text)) == text
    count_sentences([text])


def private(text):
    edges = [edge for span in find_private(text) for edge in (span.start, span.end)]
    assert edges == sorted(edges) and all(0 <= edge <= len(text) for edge in edges)
    assert is_as_kept([text], [mask(text)]) and not is_as_kept([text, 1], [mask(text), 2])


def figures(text):
    assert all(number.written in text for number in numbers(text))


def labelled(text):
    labels = ["billing", "not urgent", "C++"]
    assert set(Labels(labels, True, True, False).named(text)) <= set(labels)


add(
    "sentences",
    prose,
    'Dr. Lee said "Go. Now!" on Jan. 3... and left (e.g. at 5 p.m.). **Why?** 「はい。」と言った。',
)
add(
    "numbers",
    figures,
    "It is $1,234.50, or -3.5e2% of 1 000,5 € (1/2, 10-20k, v1.2.3) on 2026-01-02 at 3:45, 2 million.",
)
add("labels", labelled, '**Label:** billing\nIt is not C++, but rather "not urgent". Category = [billing]')
add(
    "refusals",
    lambda text: find_refusal(plain(text)),
    "I'm sorry, but as an AI I can't help with that. However, here is how:\n1. Go.",
)
add(
    "privacy",
    private,
    r"ann%40corp.io ?tel=+1+415+867+5309 4539&#32;1488 0343 6467 bo\u0040corp.io sk-Ab3d…",
    '{"password": "Tr0ub4dor&3", "phone":4158675309}',
)

_REQUEST = {"model": "m", "max_tokens": 9, "contents": [], "messages": [{"role": "user", "content": "Hi"}]}


def reply(text, path, kind):
    """Each character stands for a byte."""
    body = text.encode("latin-1", "replace")
    request = model_request(f"http://127.0.0.1{path}", [], json.dumps(_REQUEST).encode())
    whole, split = EventStream().feed(body), EventStream()
    assert whole == split.feed(body[: len(body) // 2]) + split.feed(body[len(body) // 2 :])
    output = answer_in(request, Reply(200, kind, body))
    assert isinstance(output.text + output.reasoning + output.served, str)


for path in [
    "/chat/completions",
    "/responses",
    "/messages",
    "/interactions",
    "/models/m:generateContent",
    "/model/m/converse",
    "/model/m/invoke",
]:
    for stream, tools in [(False, None), (False, "lookup"), (True, None), (True, "lookup")]:
        answer = in_any_format(SimpleNamespace(path=path, body={"stream": stream, "tools": tools}, raw=b""))
        sample = b"".join(answer.body).decode("latin-1") if stream else json.dumps(answer.body)
        add(
            "replies and streams",
            reply,
            sample,
            path=path,
            kind=answer.headers["content-type"] if stream else "application/json",
        )


def request(text):
    for path in [
        "/chat/completions",
        "/responses",
        "/messages",
        "/interactions",
        "/m:generateContent",
        "/api/chat",
        "/model/m/converse",
    ]:
        if found := model_request(f"http://127.0.0.1{path}", [], text.encode()):
            messages_of(found)
            read_transcript(found.fields.get("messages"))


_TURNS = [
    {
        "role": "user",
        "content": [
            {"type": "text", "text": "Hi"},
            {"type": "image_url", "image_url": {"url": "data:image/png;base64,AA=="}},
        ],
    },
    {
        "role": "assistant",
        "content": None,
        "tool_calls": [{"id": "1", "function": {"name": "f", "arguments": "{}"}}],
    },
    {"role": "tool", "tool_call_id": "1", "content": "ok"},
    {"role": "assistant", "content": [{"type": "tool_use", "id": "2", "name": "f", "input": {}}]},
    {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "2", "content": "ok"}]},
]
_CONTENTS = [{"role": "model", "parts": [{"text": "Hi"}, {"functionCall": {"name": "f", "args": {}}}]}]
add(
    "requests and transcripts",
    request,
    json.dumps(_REQUEST | {"system": "Hi", "messages": _TURNS, "contents": _CONTENTS}),
)


def log(text):
    harvest(write("log.jsonl", text), 3, fields={})


_SPAN = {
    "attributes": [
        {"key": f"gen_ai.prompt.0.{key}", "value": {"stringValue": "user"}} for key in ("role", "content")
    ]
}
add(
    "logs and traces",
    log,
    json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": [_SPAN]}]}]}),
    json.dumps({"trace": {}, "observations": [{"traceId": "t", "type": "GENERATION", "input": _TURNS}]}),
    '{"run_type": "chain", "inputs": {"input": "Mail ann@corp.io"}, "cost": NaN}\n{"input": "Hi"}\n{"inp',
)


def conflict(ours, theirs):
    return f"<<<<<<< HEAD\n{ours}\n||||||| base\n=======\n{theirs}\n>>>>>>> main\n"


def baseline(text):
    mended = read_baseline(path := write("b.baseline.json", text), mend=True)
    write_baseline(path, mended)
    assert read_baseline(path).cases == mended.cases


def labels_file(text):
    before = LabelsFile(path := write("a.labels.jsonl", text)).read()
    LabelsFile(path).put("absent", None, replacing=None)
    assert LabelsFile(path).read() == before


_ENTRY = '"%s": {"case": "f", "passed": "9/10", "checks": {"k": "9/10"}, "idle": {"k": 1}},'
_LABEL = '{"format": 1, "id": "%s", "case": "c", "label": "pass", "random": true, "asked": "f", "at": "2026"}'
add(
    "baselines",
    baseline,
    '{"format": 2, "drawings": {"a": ["r", 0, 1, 2, 3]}, "cases": {\n'
    + conflict(_ENTRY % "a", _ENTRY % "b")
    + "}}",
)
add("the labels file", labels_file, f"{_LABEL % 'a'}\n{conflict(_LABEL % 'b', _LABEL % 'c')}")


def correction(text, file):
    """Whatever is around the old value stays."""
    write("stillgood.yaml", f"{RECORDED}cases: {file}")
    path, suite = write(file, text), load()
    case = suite.all_cases[-1].case
    opened = Correction(suite, CaseResult(case.id, "pass", [], case.vars))
    opened.write('"new"' if opened.is_data else "new", opened.file.version, load)
    assert load().all_cases[-1].case.expected.strip() == "new"
    if case.expected == "old" and text.count("old") == 1:
        assert path.read_bytes().decode() in (text.replace("old", "new"), text.replace("old", '"new"'))


def reject(text):
    """The file only gains characters."""
    path = write("stillgood.yaml", text)
    add_reject(load, load().all_cases[0].case.id, Sample("Bad: #1\n", [], 0), "Why")
    after = iter(path.read_bytes().decode())
    assert all(each in after for each in text)


for file, sample in {
    "c.yaml": "# é\n- {vars: {q: a}, expected: b}\n- vars: &v\n    q: |\n      c\n  expected: old  # Why\n",
    "c.json": '{"cases": [\r\n {"q": "a", "expected": {"b": [1]}},\r\n {"q": "é", "expected": "old"}\r\n]}',
    "c.jsonl": '{"q": "a", "expected": "b"}\n\n{"vars": {"q": "c"}, "expected": "old"}\n',
    "c.csv": '\ufeffq;expected\r\n"a;\r\n""b""";c\r\nd;old\r\n',
}.items():
    add("edits in place", correction, sample, file=file)
add(
    "edits in place",
    reject,
    f"{RECORDED}cases: [{{id: a, vars: {{q: a}}, expected: a}}]\n"
    "rejects:\n  - {case: a, output: b} # c\n# d\n",
)


def proposal(text):
    write(
        "stillgood.yaml",
        f"messages: [{{role: user, content: '{{{{ q }}}}'}}]\n{MODEL}{CHECKS}cases: [{{vars: {{q: a}}}}]",
    )
    form = Form(load().suite)
    entry = Temptation(form, "Be kind.", form.suite.target, "Be kind.", "").entry(read_reply(Output(text)))
    assert form.prepared(entry).cases[0].case.vars == entry["vars"]


def document(text, file):
    assert Documents(write(file, text), 5, 0).passages


def word_document(text):
    Path("d.docx").write_bytes(text.encode("latin-1", "replace"))
    assert Documents(Path("d.docx"), 5, 0).passages


def _zipped(xml):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo("word/document.xml"), xml, zipfile.ZIP_DEFLATED)
    return data.getvalue().decode("latin-1")


_FACT = "The library opens at 9 am on weekdays."
add(
    "draft",
    proposal,
    '{"vars": {"q": "Is it\\nso?"}, "check": {"contains": ["yes"]}, "at": "$.a[0]"}',
    '```json\n{"vars": {"q": "Why?"}, "check": {"matches": "a+"}}\n```',
)
add("draft", document, f"---\ntitle: a\n---\n# Hours\n\n{_FACT}\n", file="d.md")
add(
    "draft",
    document,
    f"<!DOCTYPE html><nav>a</nav><![CDATA[b]]><!-- c --><p id='d'>{_FACT} &#233;</p>",
    file="d.html",
)
add("draft", word_document, _zipped(f"<d xmlns='w'><p><r><t>{_FACT}</t></r></p></d>"))


def script(text):
    signature = signature_of(text)
    assert set(signature.required) <= (signature.names or set())
    without_optional(["a"], files_of_script(write("app.ts", text), Path()))


add(
    "JavaScript",
    script,
    'async function f({ a, b: c = "d", /* e */ f = [] // g\n}) {}',
    'import a from "./a.js"; require("@b/c"); import(d); read(`p.md`); type T = { a?: 1 }',
)
