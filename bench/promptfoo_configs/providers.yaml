prompts:
  - {label: text, raw: "Be brief.\n\n  Indented {{ extra | upper }}\nSAY:{{say}}"}
  - {label: chat, id: "file://files/chat.json"}
providers:
  - {label: echo, id: echo}
  - {label: openai, id: "openai:gpt-4o-mini"}
  - label: settings
    id: openai:chat:gpt-4o
    config: {temperature: 0.7, max_tokens: 50, top_p: 0.9, seed: 3, stop: [END], presence_penalty: 0, response_format: {type: json_object}, passthrough: {n: 1}}
  - {label: reasoning, id: "openai:gpt-5-mini", config: {reasoning_effort: low, max_completion_tokens: 900, verbosity: low}}
  - {label: responses, id: "openai:responses:gpt-4.1", config: {instructions: Be kind}}
  - {label: anthropic, id: "anthropic:messages:claude-haiku-4-5"}
  - {label: no sampling, id: "anthropic:messages:claude-sonnet-5", config: {max_tokens: 70, stop_sequences: [END]}}
  - {label: google, id: "google:gemini-2.5-flash", config: {apiBaseUrl: "{{env.SERVER}}", temperature: 0.2, topK: 4, systemInstruction: Be kind}}
  - {label: azure, id: "azure:chat:mine", config: {apiBaseUrl: "{{env.SERVER}}", apiKey: none-at-all}}
  - {label: openrouter, id: "openrouter:meta/llama", config: {apiBaseUrl: "{{env.SERVER}}/router", provider: {order: [a]}}}
  - {label: groq, id: "groq:openai/gpt-oss-20b", config: {apiBaseUrl: "{{env.SERVER}}/openai/v1", reasoning_effort: low}}
  - {label: deepseek, id: "deepseek:deepseek-chat", config: {apiBaseUrl: "{{env.SERVER}}/v1"}}
  - {label: ollama chat, id: "ollama:chat:llama3:8b", config: {temperature: 0.1, num_predict: 40, top_k: 5}}
  - {label: ollama generate, id: "ollama:llama3"}
  - label: http
    id: http
    prompts: [text]
    config:
      url: "{{env.SERVER}}/app"
      method: POST
      queryParams: {q: "{{extra}} &"}
      auth: {type: bearer, token: a-token}
      body: {text: "{{prompt}}", list: "{{ list | dump }}", count: 2}
      transformResponse: json.replies[0].text
  - label: http with code
    id: http
    prompts: [text]
    config:
      url: "{{env.SERVER}}/app"
      method: PUT
      headers: {Content-Type: application/json}
      body: '{"text": "{{prompt}}"{% if missing %}, "never": 1{% endif %}}'
      transformResponse: "(json, text, context) => ({ output: json.replies[0].text + context.response.status })"
  - {label: python, id: "file://files/code.py", config: {mark: "!"}}
  - {label: javascript, id: "file://files/provider.mjs", config: {mark: "!"}, transform: output.text}
  - {label: exec, id: "exec:node files/program.cjs"}
defaultTest:
  vars: {extra: more, list: [1, 2]}
  assert: [{type: contains, value: good}]
tests:
  - {description: passes, vars: {say: 'a "good" one'}}
  - {description: fails, vars: {say: a bad one}}
