prompts:
  - file://files/two.txt
  - file://files/loop.j2
  - file://files/chat.yaml
  - file://files/checks.mjs:prompt
  - file://files/code.py:prompt
providers:
  - {id: "openai:gpt-4o-mini", label: chat}
defaultTest:
  vars: {flag: true, list: [1, 2.5], empty: [], turns: [{role: assistant, content: 'a "b"'}]}
  assert: [{type: contains, value: good}]
tests:
  - {description: plain, vars: {say: [good, bad]}}
  - {description: from a file, vars: {say: "file://files/good.md"}}
  - {description: from JavaScript, vars: {say: "file://files/variable.cjs"}}
  - {description: from Python, vars: {say: "file://files/code.py"}}
  - {description: naming another, vars: {say: "so {{ other }}", other: good}}
  - {description: transformVars, vars: {say: GOOD}, options: {transformVars: "({ say: vars.say.toLowerCase() })"}}
  - {description: its own settings, vars: {say: good}, options: {temperature: 0.5}}
  - {description: its own provider, vars: {say: good}, provider: "openai:chat:gpt-4o"}
