model: {id: "azure:small", base_url: "http://127.0.0.1:47113", max_tokens: 50, top_p: 0.9}
messages:
  - {role: system, content: Be brief.}
  - {role: user, content: "Do I need a coat in {{ city }}?"}
tools:
  - name: get_weather
    description: The weather in a city.
    parameters: {type: object, properties: {city: {type: string}}, required: [city]}
mocks:
  get_weather: {result: {celsius: 9}}
cases: [{id: azure, vars: {city: Rome}}]
checks: [{calls: [get_weather]}, {contains: degrees}]
