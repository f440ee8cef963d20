# An application on the openai SDK. It needs stillgood[local] and openai, and no key.
python: assistant.py:answer
# Its requests go to a small local model. Without this key they go where the code sends them.
model:
  id: local:HuggingFaceTB/SmolLM2-360M-Instruct
  temperature: 0
  max_tokens: 60
  chat_template: tools.jinja
checks:
  - contains:
    at: $.answer
cases:
  - id: refund
    vars: {question: "How soon do refunds reach my card?"}
    expected: 5 days
    checks: [{equals: refunds, at: $.page}]
  - id: delivery
    vars: {question: "What does delivery cost?"}
    expected: 4 euros
    checks: [{equals: delivery, at: $.page}]
  - id: brewing
    vars: {question: "How long should green tea brew?"}
    expected: 2 minutes
    checks: [{equals: brewing, at: $.page}]
  - id: order
    vars: {question: "Where is order 1042?"}
    expected: shipped
    checks:
      - calls: [{name: order_status, args: {order: "1042"}}]
