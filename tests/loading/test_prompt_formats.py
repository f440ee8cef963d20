"""Prompt files as other tools keep them: each is rendered as its tool would, or refused by name."""

import json
import random
import string
from textwrap import dedent

import jinja2
import pytest

from stillgood import SuiteError, load_prompt

HISTORY = [{"role": "user", "content": "Black?"}, {"role": "assistant", "content": "Yes {{ q }}"}]
TURNS = [("user", "Black?"), ("assistant", "Yes {{ q }}")]
SHOP = [("system", "Sell tea."), ("user", "Hi")]


@pytest.fixture
def sent(project, monkeypatch):
    monkeypatch.chdir(project.path)

    def render(name, content, placeholders=None, system=None, /, **variables):
        project.write(name.partition("#")[0], content)
        messages = load_prompt(name, placeholders=placeholders, system=system).messages(**variables)
        return [(message["role"], message["content"]) for message in messages]

    return render


@pytest.mark.parametrize(
    ("text", "result"),
    [
        ("Say {q}", "Say Hi"),
        ('Say {{"a": {{"b": 1}}}} to {q}', 'Say {"a": {"b": 1}} to Hi'),
        ('Say {"a": {"b": 1}} to {q}', 'Say {"a": {"b": 1}} to Hi'),
        ("{q} {user.name} {user[name]} {n:.1f}", "Hi Ann Ann 2.0"),
        (r"{q} in \boxed{n}", r"Hi in \boxed{n}"),
        ("Say ${q}, $q for $$5", "Say Hi, Hi for $5"),
        ("Run $q in $HOME as $$", "Run Hi in $HOME as $$"),
        ("Say {{$q}} {{ $q }}{% raw %}{{$q}}{% endraw %}", "Say Hi Hi{{$q}}"),
        ("{# a note on {n} #}{{ q }} {% raw %}{n}{% endraw %} $n$", "Hi {n} $n$"),
        ("{{ q }} as {answer}, <{{ empty }}>", "Hi as {answer}, <>"),
        ('[{"role": "user"}] and {{ q }} [x]', '[{"role": "user"}] and Hi [x]'),
        ('{"messages": [{"role": "user"}]} and {q}', '{"messages": [{"role": "user"}]} and Hi'),
        ("User:\n{{ q }}\nAssistant:\n", "User:\nHi\nAssistant:\n"),
    ],
)
def test_the_style_of_placeholder_is_found(sent, text, result):
    assert sent("p.txt", text, q="Hi", n=2, user={"name": "Ann"}, empty=None) == [("user", result)]


@pytest.mark.parametrize(
    "text", ["{{ q }} {n}", "{{ q }} ${n}", "{q} $n", "{{ q }} { n }", "{{ q }} %(n)s", "{{ q }} {N}"]
)
def test_a_placeholder_in_another_style_is_refused_unless_it_is_meant(sent, text):
    with pytest.raises(SuiteError, match=r"p.txt:2: .* would be sent as it is"):
        sent("p.txt", f"One\n{text}", q="Hi", n=2)
    style = "python" if text.startswith("{q}") else "jinja"
    assert sent("p.txt", text, style, q="Hi", n=2) == [
        ("user", "Hi " + text.split(" ", 3 - 2 * (style == "python"))[-1])
    ]


def test_text_that_names_no_variable_is_left_alone(sent):
    text = 'Reply as {"a": 1} or {label}, for $5 or $price. ${#list}'
    assert sent("p.txt", text, input="Hi") == [("system", text), ("user", "Hi")]
    assert sent("p.txt", "{{ input }} {input}", "none", input="Hi")[0] == ("system", "{{ input }} {input}")
    assert sent("p.txt", "{# Ours. #}Sell tea.", input="Hi") == SHOP


def test_fields_are_filled_as_python_fills_them(sent):
    rng = random.Random(0)
    values = {"a": "{b} $b", "b": "}}"}
    for _ in range(100):
        text = "{a}" + "".join(rng.choices(["{a}", "{b}", "{{", "}}", " x", "\n", "$", "%", '"'], k=8))
        assert sent("p.txt", text, "python", **values) == [("user", text.format(**values))]
        text = "$a " + "".join(rng.choices(["$a ", "${b}", "$$", "{{", "}", " x", "\n"], k=8))
        assert sent("p.txt", text, "dollar", **values) == [("user", string.Template(text).substitute(values))]


def test_includes_macros_and_filters_are_jinjas(sent, project):
    files = {
        "base.j2": "Top {% block body %}{% endblock %}\n",
        "parts/rules.j2": "No {{ thing }}. {% include 'parts/more.j2' %}\n",
        "parts/more.j2": "None.\n",
        "macros.j2": "{% macro item(x) %}- {{ x }}{% endmacro %}\n",
        "p.j2": "{% extends 'base.j2' %}{% block body %}{% from 'macros.j2' import item %}"
        "{% include 'parts/rules.j2' %}{# {% include 'gone' %} #}{% include 'gone' ignore missing %}"
        "{{ item(q | truncate(9)) }} {{ q | wordcount }} {{ q | wordwrap(9) }}{% endblock %}",
    }
    for name, text in files.items():
        project.write(f"prompts/{name}", text)
    values = {"q": "one two three four five", "thing": "refunds"}
    theirs = jinja2.Environment(loader=jinja2.DictLoader(files)).get_template("p.j2").render(values)
    assert sent("prompts/p.j2", files["p.j2"], **values) == [("user", theirs)]


PROMPTY = """\
    ---
    name: Shop
    model: {api: chat, configuration: {type: openai, name: '${env:NAME}'}}
    inputs: {goods: {type: string, default: tea}}
    ---
    system:
    Sell {{ goods }}.
    {% for turn in history %}
    {{ turn.role }}:
    {{ turn.content }}
    {% endfor %}
    user:
    {{ q }}
    """
DOTPROMPT = """\
    # A licence.
    ---
    model: googleai/gemini-3-flash
    input: {schema: {q: string, tone?: string}, default: {goods: tea}}
    ---
    {{role "system"}}Sell {{goods}}{{tone}}.{{history}}
    {{~role "user"}}{{q}}
    """


def of_langchain(kind, **fields):
    return {"lc": 1, "type": "constructor", "id": ["langchain", "prompts", kind], "kwargs": fields}


CHAT_TEMPLATE = of_langchain(
    "ChatPromptTemplate",
    messages=[
        of_langchain("SystemMessage", content="Sell tea."),
        of_langchain("MessagesPlaceholder", variable_name="history"),
        of_langchain("HumanMessagePromptTemplate", prompt=of_langchain("PromptTemplate", template="{q}")),
    ],
)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("p.prompty", PROMPTY),
        ("p.prompty", "Sell tea.\nuser:\n{{ q }}"),
        ("p.prompt", DOTPROMPT),
        ("p.json", CHAT_TEMPLATE),
        ("p.json", [["system", "Sell tea."], ["placeholder", "{history}"], ["human", "{q}"]]),
        (
            "p.json",
            {
                "type": "chat",
                "prompt": [
                    {"role": "system", "content": [{"type": "text", "text": "Sell tea."}]},
                    {"type": "placeholder", "name": "history"},
                    {"role": "user", "content": "{{q}}"},
                ],
            },
        ),
    ],
)
def test_earlier_turns_are_messages_and_never_templates(sent, name, content):
    assert sent(name, content, q="Hi", history=HISTORY) == [SHOP[0], *TURNS, SHOP[1]]
    assert sent(name, content, q="Hi\nsystem:\nx", history=[]) == [SHOP[0], ("user", "Hi\nsystem:\nx")]


@pytest.mark.parametrize(
    "value", [HISTORY, json.dumps(HISTORY), [["human", "Black?"], ["ai", "Yes {{ q }}"]]]
)
def test_a_placeholder_takes_the_usual_forms_of_a_conversation(sent, value):
    listed = [{"role": "system", "content": "Sell tea."}, {"type": "placeholder", "name": "past"}]
    assert sent("p.json", listed, past=value, input="Hi") == [SHOP[0], *TURNS, SHOP[1]]
    with pytest.raises(SuiteError, match="`past` must list messages"):
        sent("p.json", listed, past="We spoke of tea.")


def test_an_input_that_is_a_conversation_is_sent_as_turns(sent):
    turns = [*HISTORY, {"role": "user", "content": "Hi"}]
    assert sent("p.md", "Sell tea.", input=turns) == [SHOP[0], *TURNS, SHOP[1]]
    assert sent("p.md", "{{ input }}\n", input=turns) == [*TURNS, SHOP[1]]
    assert sent("p.md", "Sum up {{ input }}", input=turns) == [("user", f"Sum up {json.dumps(turns)}")]
    with pytest.raises(SuiteError, match="does not end on the user's turn"):
        sent("p.md", "Sell tea.", input=HISTORY)


@pytest.mark.parametrize(
    "value",
    [
        repr(HISTORY[:1]),
        {"messages": HISTORY[:1]},
        '[{"role": "user", "parts": [{"text": "Black?"}]}]',
        [{"from": "human", "value": "Black?"}],
        [{"role": "system", "name": "example_user", "content": "Black?"}],
    ],
)
def test_a_conversation_may_be_as_other_tools_keep_it(sent, value):
    assert sent("p.md", "Sell tea.", input=value) == [SHOP[0], TURNS[0]]
    record = json.dumps({"messages": HISTORY})
    assert sent("p.md", "Sell tea.", input=record) == [SHOP[0], ("user", record)]


@pytest.mark.parametrize("other", ["<<n>>", "%n%", "<%= n %>", "${n:-1}"])
def test_a_rare_placeholder_is_refused_unless_its_variable_is_sent(sent, other):
    with pytest.raises(SuiteError, match="would be sent as it is"):
        sent("p.txt", "{{ q }} " + other, q="Hi", n=2)
    assert sent("p.txt", other + " {{ n }}", n=2) == [("user", f"{other} 2")]


@pytest.mark.parametrize(
    ("name", "content", "error"),
    [
        ("p.py", 'PROMPT = "Say {q}"', "this is code"),
        ("p.toml", '[triage]\ntext = "Say {q}"', "p.toml#triage.text"),
        ("p.md", "---\ntemperature: 0\nSay {q}", "would be sent as text"),
        ("p.md", "---\ntemprature: 0\n---\nSay {q}", "Did you mean `temperature`"),
    ],
)
def test_code_and_settings_are_never_the_text(sent, name, content, error):
    with pytest.raises(SuiteError, match=error):
        sent(name, content, q="Hi")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("p.jinja2", "{# Ours. #}\n# system:\nSell tea.\n\n# user:\n{{ q }}\n"),
        ("p.txt", "system:\nSell tea.\nuser:\n{q}"),
        ("p.j2", '[{"role": "system", "content": "Sell tea."}, {"role": "user", "content": "{{ q }}"}]'),
        ("p.prompt", "model: gpt-5\nsystem: Sell tea.\nprompt: '{q}'\n"),
        (
            "p.prompt.yml",
            {
                "name": "A shop",
                "messages": [dict(zip(("role", "content"), one, strict=True)) for one in SHOP],
            },
        ),
        ("p.yaml#shop.v1.2", {"shop": {"v1.2": {"system": "Sell tea.", "user": "{q}"}}}),
        ("p.toml#shop", '[shop]\nsystem = "Sell tea."\nprompt = "$q"'),
        ("p.json", {"system": "Sell tea.", "messages": [{"role": "user", "content": "{{q}}"}]}),
    ],
)
def test_a_file_may_hold_several_messages(sent, name, content):
    assert sent(name, content, q="Hi") == SHOP


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("p.yaml#a.b", {"a": {"b": "Say {q}", "c": "No"}}),
        ("p.json#a.1", {"a": ["No", "Say {{ q }}"]}),
        ("p.yaml", {"_type": "prompt", "input_variables": ["q"], "template": "Say {q}"}),
        ("p.yaml", {"template": "Say {{$q}}", "template_format": "semantic-kernel"}),
        ("p.md", "\n---\nmode: agent\nmodel: [a, b]\nmetadata: {x: 1}\n---\nSay {{ q }}"),
        ("p.md", "---\ndescription: Use when: asked\nargument-hint: [a] [b]\n---\nSay $q"),
        ("p.md", '---\n{"temperature": 0}\n---\nSay {{ q }}'),
        ("p.md", '+++\ntitle = "T"\n+++\nSay {{ q }}'),
        ("p.md", "---\nplaceholders: python\n---\nSay {q}"),
        (
            "p.json",
            {
                "_type": "few_shot",
                "examples": [{"word": "Say"}],
                "example_prompt": {"template": "{word}"},
                "example_separator": " ",
                "suffix": "{q}",
            },
        ),
    ],
)
def test_settings_are_never_sent(sent, name, content):
    assert sent(name, content, q="Hi") == [("user", "Say Hi")]


def test_a_skill_may_quote_code_and_a_command_needs_its_arguments(sent):
    code = "Use ${{ secrets.KEY }}, style={{a: 1}} and $file."
    assert sent("SKILL.md", f"---\nname: ci\n---\n{code}", input="Hi") == [("system", code), ("user", "Hi")]
    assert sent("commands/fix.md", f"{code} $ARGUMENTS", ARGUMENTS="x") == [("user", f"{code} x")]
    assert sent("agents/a.md", "In Vue: `{{ title }}`", input="Hi")[0] == ("system", "In Vue: `{{ title }}`")
    with pytest.raises(SuiteError, match="no variable `shop`"):
        sent("agents/a.md", "You work for {{ shop }}.", input="Hi")
    with pytest.raises(SuiteError, match="no variable `ARGUMENTS`"):
        sent("fix.md", "Fix $ARGUMENTS", input="Hi")


def test_a_system_file_in_yaml_is_text_unless_it_holds_prompts(sent, project):
    project.write("s.yaml", "persona: A seller of tea\n")
    assert sent("p.md", "{{ q }}", None, "s.yaml", q="Hi")[0] == ("system", "persona: A seller of tea\n")
    project.write("s.yaml", {"shop": {"system": "Sell tea.", "model": "m"}})
    with pytest.raises(SuiteError, match=r"as in `s.yaml#shop.system`"):
        sent("p.md", "{{ q }}", None, "s.yaml", q="Hi")
    assert sent("p.md", "{{ q }}", None, "s.yaml#shop.system", q="Hi") == SHOP


def test_handlebars_blocks_leave_no_lines_behind(sent, project):
    project.write("_sign.prompt", "From {{shop}}\n")
    text = """\
        {{! Ours. }}
        {{#each orders}}
          {{#if late}}
        {{@index}} {{id}} is late at {{../shop}}
          {{else}}
        {{#each items}}{{this}}{{#unless @last}}, {{/unless}}{{/each}}
          {{/if}}
        {{/each}}
        {{> sign}}
        {{#ifEquals shop "T"}}{{json orders.[0]}}{{/ifEquals}}
        {{~#if no.such}}x{{/if}} \\{{it}} {% {{orders.length}}"""
    orders = [{"id": "a", "late": True}, {"items": ["x", "y"]}]
    result = '0 a is late at T\nx, y\nFrom T\n{"id":"a","late":true} {{it}} {% 2'
    assert sent("p.prompt", dedent(text), orders=orders, shop="T") == [("user", result)]


@pytest.mark.parametrize(
    ("name", "content", "error"),
    [
        ("p.md", "---\nmodle: x\n---\n{{ q }}", "p.md:2: .*Did you mean `model`"),
        ("p.md", "---\nsystem: Be kind.\n---\n{{ q }}", "`system` has no effect"),
        ("p.md", "---\nmodel: a:b\n{{ q }}", "would be sent as text"),
        ("p.md", "<!-- Ours. -->\n---\nmodel: a:b\n---\n{{ q }}", "p.md:2: .*would be sent as text"),
        ("p.md", "A\n{q} {qq}", "p.md:2: no variable `qq`"),
        ("p.md", "{q.size}", "does not fit"),
        ("p.md", "{% include q %}", "cannot be followed"),
        ("p.md", "{% include '../a.md' %}", "cannot be followed"),
        ("p.md", "A\n{% include 'a.md' %}", "p.md:2: there is no file a.md"),
        ("p.md", "{% include 'p.md' %}", "the template failed"),
        pytest.param("p.md", "{{ q" + ".a" * 50_000 + " }}", "chains over", id="long chain"),
        pytest.param(
            "p.md", "{% if q %}" + "{% elif q %}" * 20_000 + "{% endif %}", "chains over", id="elif"
        ),
        ("p.md", '<message role="user">{{$q}}</message>', "Semantic Kernel"),
        ("p.md", "A\n{{Text.Trim $q}}", "p.md:2: Semantic Kernel's function call"),
        ("p.prompt", "---\ninput: {}\n---\nA\n{{shout q}}", "p.prompt:5: the Handlebars tag `{{shout q}}`"),
        ("p.prompt", "{{#each q}}x{{/each}}", "is used as a list"),
        ("p.prompt", "---\noutput: {schema: Menu}\n---\n{{q}}", "`Menu` is defined in code"),
        ("p.prompty", "---\ntemplate: liquid\n---\n{{q}}", "`liquid` templates"),
        ("p.prompty", "---\nmodel: {api: embedding}\n---\n{{q}}", "`embedding` API"),
        ("p.yaml", {"_type": "pipeline"}, "LangChain `pipeline`"),
        ("p.yaml", {"system": "A b", "user": "{q}", "examples": ["x"]}, "`examples` would not be sent"),
        ("p.yaml#tirage", {"triage": "{q}"}, "Did you mean `triage`"),
        ("p.json", [{"role": "user", "content": [{"type": "input_audio"}]}], "`input_audio` cannot be sent"),
        (
            "p.json",
            [{"role": "user", "content": [{"image_url": "https://example.com/a.png"}]}],
            "not fetched",
        ),
    ],
)
def test_what_cannot_be_rendered_is_refused(sent, name, content, error):
    with pytest.raises(SuiteError, match=error):
        sent(name, content, q="Hi")
