prompts:
  - {label: first, raw: "SAY:{{say}} 0"}
  - {label: second, raw: "SAY:{{say}} 1"}
providers:
  - label: tools
    id: openai:gpt-4o-mini
    config:
      tools: [{type: function, function: {name: find, parameters: {type: object, required: [city]}}}]
tests:
  - {description: select-best, vars: {say: x}, assert: [{type: select-best, value: Is best, provider: "openai:chat:judge"}]}
  - {description: calls, vars: {say: [CALL city, CALL town, text]}, assert: [{type: is-valid-openai-tools-call}]}
  - {description: no functions, vars: {say: CALL city}, assert: [{type: is-valid-openai-function-call}]}
  - {description: calls as data, vars: {say: CALL city}, assert: [{type: javascript, value: "output[0].function.name === 'find'"}]}
  - {description: only one prompt, prompts: [second], vars: {say: y}, options: {prefix: "Hi. ", suffix: "!"}, assert: [{type: equals, value: y 1!}]}
