messages: [{role: user, content: "{{ question }}"}]
model: {id: "openai-compatible:agent", base_url: "http://127.0.0.1:47113/v1"}
tools:
  - name: get_weather
    description: The weather in a city.
    parameters: {type: object, properties: {city: {type: string}}, required: [city]}
mocks:
  get_weather: {result: {celsius: 9}}
cases:
  - id: scripted
    vars: {question: "Do I need a coat in Rome?"}
    steps:
      - thought: [{contains: look}]
        call: {name: get_weather, args: {city: Rome}}
        observe: {celsius: 9}
      - checks: [{contains: "9"}]
  - id: free
    vars: {question: "Is it warm in Rome?"}
  - id: wrong-city
    vars: {question: "Is it warm in Oslo?"}
    steps:
      - call: {name: get_weather, args: {city: Oslo}}
checks:
  - calls: [get_weather]
