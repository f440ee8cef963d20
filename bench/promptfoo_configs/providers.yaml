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
  - {label: mistral, id: "mistral:mistral-small", config: {apiBaseUrl: "{{env.SERVER}}/v1"}}
  - {label: mistral set, id: "mistral:chat:mistral-large", config: {apiBaseUrl: "{{env.SERVER}}/v1", temperature: 0, random_seed: 4, safe_prompt: true}}
  - {label: xai, id: "xai:grok-3", config: {stop: [END], reasoning_effort: low}}
  - {label: xai 4, id: "xai:grok-4-1-fast-reasoning", config: {temperature: 0.7, max_completion_tokens: 800, stop: [END], reasoning_effort: low}}
  - {label: xai mini, id: "xai:grok-3-mini", config: {max_tokens: 9, reasoning_effort: low}}
  - {label: xai plain, id: "xai:grok-4-fast-non-reasoning", config: {presence_penalty: 1}}
  - {label: together, id: "togetherai:meta/llama", config: {temperature: 0.3, top_k: 4}}
  - {label: cerebras, id: "cerebras:llama-4", config: {max_completion_tokens: 30}}
  - {label: fireworks, id: "fireworks:accounts/a/models/b", config: {apiBaseUrl: "{{env.SERVER}}/v1", top_p: 0.5}}
  - {label: perplexity, id: "perplexity:sonar"}
  - {label: github, id: "github:gpt-4o-mini", config: {max_tokens: 60}}
  - {label: litellm, id: "litellm:mine", config: {apiBaseUrl: "{{env.SERVER}}"}}
  - {label: hugging face, id: "huggingface:chat:a/b", config: {apiEndpoint: "{{env.SERVER}}/v1/chat/completions", inferenceProvider: c, max_new_tokens: 20}}
  - {label: text generation, id: "huggingface:text-generation:a/b", prompts: [text], config: {apiEndpoint: "{{env.SERVER}}/b", temperature: 0.1}}
  - {label: bedrock, id: "bedrock:us.anthropic.claude-haiku-4-5-20251001-v1:0", config: {endpoint: "{{env.SERVER}}", region: eu-west-1}}
  - {label: converse, id: "bedrock:converse:amazon.nova-lite-v1:0", config: {endpoint: "{{env.SERVER}}", maxTokens: 40, temperature: 0, stopSequences: [END]}}
  - {label: vertex, id: "vertex:gemini-2.5-pro", config: {temperature: 0.2, systemInstruction: Be kind}}
  - label: tools in another format
    id: anthropic:messages:claude-sonnet-4-6
    config: {tool_choice: required, tools: [{type: function, function: {name: find, description: Finds}}]}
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
