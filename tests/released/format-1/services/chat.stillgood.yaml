model: {id: "openai-compatible:small", base_url: "http://127.0.0.1:47113/v1", max_tokens: 50, temperature: 0, seed: 1, stop: [END]}
messages:
  - {role: system, content: Be brief.}
  - {role: user, content: "Do I need a coat in {{ city }}?"}
tools:
  - name: get_weather
    description: The weather in a city.
    parameters: {type: object, properties: {city: {type: string}}, required: [city]}
mocks:
  get_weather: {result: {celsius: 9}}
cases: [{id: chat, vars: {city: Rome}}]
checks: [{calls: [get_weather]}, {contains: degrees}]
