# A TypeScript application on the openai package. It needs stillgood[local] and `npm install`, and no key.
javascript: shop.ts:answer
# Its requests go to a small local model. Without this key they go where the code sends them.
model: {id: "local:HuggingFaceTB/SmolLM2-360M-Instruct", temperature: 0, max_tokens: 60}
checks:
  - contains:
    at: $.answer
  - javascript: checks.ts:hasItsTopic
cases:
  - id: refund
    vars: {question: "How soon do refunds reach my card?", topic: refund}
    expected: 5 days
  - id: delivery
    vars: {question: "What does delivery cost?", topic: delivery}
    expected: 4 euros
  - id: jobs
    vars: {question: "Are you hiring?", topic: other}
    expected: colleague
