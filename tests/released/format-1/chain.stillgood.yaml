model: {id: "openai-compatible:chain", base_url: "http://127.0.0.1:47113/v1"}
chain:
  - name: extract
    messages: [{role: user, content: "Give the sender's name as JSON: {{ email }}"}]
    checks: [{keys: [name]}]
  - name: reply
    messages: [{role: user, content: "Thank {{ extract.json.name }} for writing."}]
cases:
  - {id: ada, vars: {email: "Hello, Ada here."}, expected: Ada}
  - {id: ben, vars: {email: "Hello, Ben here."}, expected: Ben}
checks: [contains]
