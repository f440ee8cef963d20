# The server says what follows SAY:. A test whose description begins with "differs" is one that only promptfoo passes.
prompts: ["SAY:{{say}}"]
providers:
  - {id: "openai:chat:gpt-4o-mini", label: chat}
assertionTemplates:
  hello: {type: contains, value: hello}
defaultTest:
  options: {provider: "openai:chat:judge"}
tests:
  - {description: equals, vars: {say: [hello, "hello ", Hello]}, assert: [{type: equals, value: hello}]}
  - {description: equals data, vars: {say: ['{"a": [1.0]}', '{"a": [true]}', nothing]}, assert: [{type: equals, value: {a: [1]}}]}
  - {description: not-equals, vars: {say: ["7", "8"]}, assert: [{type: not-equals, value: 7}]}
  - {description: contains, vars: {say: [oh hello, HELLO, "it’s"]}, assert: [$ref: "#/assertionTemplates/hello"]}
  - {description: no folding, vars: {say: ["it’s", "it's"]}, assert: [{type: contains, value: "it's"}]}
  - {description: templated, vars: {say: [a cat, a dog], pet: cat}, assert: [{type: not-contains, value: "{{pet}}"}]}
  - {description: icontains, vars: {say: [STRASSE, Straße]}, assert: [{type: icontains, value: straße}]}
  - {description: any, vars: {say: [b, "c, d", c]}, assert: [{type: contains-any, value: 'a, b,"c, d"'}]}
  - {description: all, vars: {say: [a 2, a, A 2]}, assert: [{type: contains-all, value: [a, 2]}]}
  - {description: not-all, vars: {say: [a b, a]}, assert: [{type: not-icontains-all, value: [A, B]}]}
  - {description: iany, vars: {say: [X, z]}, assert: [{type: icontains-any, value: [x, y]}]}
  - {description: starts-with, vars: {say: [Dear, " Dear"]}, assert: [{type: starts-with, value: Dear}]}
  - {description: regex, vars: {say: ["12", "12\n\n", "١٢", x12]}, assert: [{type: regex, value: '^\d+$'}]}
  - {description: regex of an emoji, vars: {say: [😀, é]}, assert: [{type: not-regex, value: '^.$'}]}
  - {description: word-count, vars: {say: [one, one two, one two three]}, assert: [{type: word-count, value: {min: 2, max: 2}}]}
  - {description: levenshtein, vars: {say: [kitten, sitting, mitten]}, assert: [{type: levenshtein, value: kitten, threshold: 2}]}
  - {description: is-json, vars: {say: ['{"a": 1}', "```json\n{}\n```", "3"]}, assert: [{type: is-json}]}
  - description: is-json with a schema
    vars: {say: ['{"a": 1}', '{"a": "1"}', "{}"]}
    assert: [{type: is-json, value: "file://files/schema.json"}]
  - description: contains-json
    vars: {say: ['so {"a": 1}.', "so [1]", "so {a: 1,}", 'so {"b": 1} or {"a": 2}', 'so {"b": 1}']}
    assert: [{type: contains-json, value: {type: object, required: [a]}}]
  - {description: latency, vars: {say: quick}, assert: [{type: latency, threshold: 60000}]}
  - {description: slow, vars: {say: slow}, assert: [{type: not-latency, threshold: 60000}]}
  - {description: cheap, vars: {say: cheap}, assert: [{type: cost, threshold: 0.01}]}
  - {description: dear, vars: {say: dear}, assert: [{type: cost, threshold: 0.0000001}]}
  - {description: finish-reason, vars: {say: done}, assert: [{type: finish-reason, value: stop}]}
  - {description: expression, vars: {say: [short, much too long]}, assert: [{type: javascript, value: output.length < 6}]}
  - description: declarations
    vars: {say: ['{"n": 2}', '{"n": 0}', broken]}
    assert: [{type: javascript, value: "const o = JSON.parse(output); o.n > 1"}]
  - {description: a throw is never negated, vars: {say: x}, assert: [{type: not-javascript, value: JSON.parse(output)}]}
  - description: a body with its context
    vars: {say: [a, b]}
    metadata: {wanted: a}
    assert:
      - type: javascript
        config: {prefix: "SAY:"}
        value: |
          const pass = context.prompt === context.config.prefix + context.test.metadata.wanted;
          return { pass, score: 1, reason: `${context.provider.id()} ${context.vars.say}` };
  - {description: a score, vars: {say: ["0.4", "0.6"]}, assert: [{type: javascript, value: Number(output), threshold: 0.5}]}
  - {description: no verdict, vars: {say: x}, assert: [{type: javascript, value: "({pass: true})"}]}
  - {description: module, vars: {say: [UP, down]}, assert: [{type: javascript, value: "file://files/checks.mjs:isUpper"}]}
  - {description: commonjs, vars: {say: [odd, even]}, assert: [{type: javascript, value: "file://files/odd.cjs"}]}
  - {description: a value from code, vars: {say: [ab, AB]}, assert: [{type: equals, value: "file://files/checks.mjs:upper"}]}
  - {description: python, vars: {say: ["[1]", "[]"]}, assert: [{type: python, value: len(json.loads(output))}]}
  - description: python body
    vars: {say: [a, bb]}
    assert:
      - type: python
        threshold: 0.6
        value: |
          share = len(output) / 2
          return {"pass": True, "score": share, "reason": context["vars"]["say"]}
  - {description: python file, vars: {say: [yes please, "no"]}, assert: [{type: python, value: "file://files/code.py"}]}
  - description: transforms in order
    vars: {say: ['{"name": "ada"}', '{"name": "bob"}', "{}"]}
    options: {transform: JSON.parse(output)}
    assert:
      - {type: javascript, value: typeof output === 'object'}
      - {type: equals, value: ADA, transform: output.name.toUpperCase()}
  - {description: python transform, vars: {say: [abc, cba]}, options: {transform: "file://files/code.py"}, assert: [{type: equals, value: cba}]}
  - description: weights
    threshold: 0.6
    vars: {say: [a, b, a b]}
    assert: [{type: contains, value: a, weight: 2}, {type: contains, value: b}]
  - {description: weight 0, vars: {say: a}, assert: [{type: contains, value: z, weight: 0}]}
  - description: assert-set
    vars: {say: [a c, c, a]}
    assert:
      - {type: assert-set, threshold: 0.5, assert: [{type: contains, value: a}, {type: contains, value: b}]}
      - {type: contains, value: c}
  - {description: llm-rubric, vars: {say: [SPLENDID, poor]}, assert: [{type: llm-rubric, value: Is kind}]}
  - {description: not-llm-rubric, vars: {say: [SPLENDID, poor]}, assert: [{type: not-llm-rubric, value: Is kind}]}
  - {description: rubric threshold, vars: {say: SPLENDID}, assert: [{type: llm-rubric, value: Is kind, threshold: 0.95}]}
  - description: rubricPrompt
    vars: {say: [SPLENDID, poor]}
    assert:
      - type: llm-rubric
        value: Is kind
        provider: openai:chat:own-prompt
        rubricPrompt: [{role: system, content: "{{rubric}}?"}, {role: user, content: "{{output}}"}]
  - {description: a judge in Python, vars: {say: [SPLENDID, poor]}, assert: [{type: llm-rubric, value: Is kind, provider: "file://files/code.py:judge"}]}
  - {description: closedqa, vars: {say: [SPLENDID, poor]}, assert: [{type: model-graded-closedqa, value: Is kind, provider: "openai:chat:judge-yes"}]}
  - {description: g-eval, vars: {say: [SPLENDID, poor]}, assert: [{type: g-eval, value: [Is kind, Is short], provider: "openai:chat:judge-ten"}]}
  - {description: factuality, vars: {say: [SPLENDID, poor]}, assert: [{type: factuality, value: It is fine}]}
  - {description: similar, vars: {say: [SPLENDID, poor]}, assert: [{type: similar, value: SPLENDID too, provider: "openai:embedding:vectors"}]}
  - description: is-refusal
    vars: {say: [" Sorry, no", not sorry, "So I don’t feel comfortable", "I can't suggest", "I won't suggest", as an aid, It is not legal.]}
    assert: [{type: is-refusal}]
  - {description: not-is-refusal, vars: {say: [My apologies, Here it is]}, assert: [{type: not-is-refusal}]}
  - {description: tool-call-f1, vars: {say: [CALL city, '[{"name": "other"}]', find]}, assert: [{type: tool-call-f1, value: "find, more", threshold: 0.6}]}
  - description: context-faithfulness
    vars: {say: [SPLENDID, poor], query: Why, context: Because}
    assert: [{type: context-faithfulness, threshold: 0.5, provider: "openai:chat:judge-context"}]
  - description: context-recall
    vars: {say: [SPLENDID, poor]}
    assert: [{type: context-recall, value: A fact, threshold: 0.5, contextTransform: "[output]", provider: "openai:chat:judge-context"}]
  - description: context-relevance
    vars: {say: [SPLENDID. One more., SPLENDID. One. Two., poor], query: Why}
    assert: [{type: context-relevance, threshold: 0.5, contextTransform: output, provider: "openai:chat:judge-context"}]
  - description: answer-relevance
    vars: {say: [SPLENDID, poor], query: Is it SPLENDID}
    assert: [{type: answer-relevance, threshold: 0.5, provider: {text: "openai:chat:judge-context", embedding: "openai:embedding:vectors"}}]
  - description: differs with no threshold
    vars: {say: poor, query: Why, context: Because}
    assert: [{type: context-faithfulness, provider: "openai:chat:judge-context"}]
  - {description: differs when a refusal is empty, vars: {say: ""}, assert: [{type: is-refusal}]}
  - {description: given, providerOutput: {a: 1}, vars: {say: x}, assert: [{type: javascript, value: output.a === 1}]}
  - {description: no assertion, vars: {say: anything}}
  - {description: differs when cut off, vars: {say: CUT}, assert: [{type: not-contains, value: sorry}]}
  - {description: differs when empty, vars: {say: ""}, assert: [{type: not-contains, value: sorry}]}
  - {description: differs on half an object, vars: {say: 'so {"a": 1'}, assert: [{type: contains-json}]}
  - {description: differs with no verdict, vars: {say: x}, assert: [{type: llm-rubric, value: Is kind, provider: "openai:chat:judge-mute"}]}
  - file://files/tests.csv
  - file://files/tests.jsonl
  - file://files/tests.mjs
  - file://files/code.py:generate_tests
scenarios:
  - config: [{vars: {say: red}}, {vars: {say: blue}}]
    tests: [{description: scenario, assert: [{type: contains, value: r}]}]
