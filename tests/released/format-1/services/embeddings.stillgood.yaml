output: "{{ response }}"
cases: [{id: embeddings, vars: {response: It is cold.}, expected: The weather is chilly.}]
checks:
  - similar: "{{ expected }}"
    model: {id: "openai-compatible:embedder", base_url: "http://127.0.0.1:47113/v1"}
