# Conversations with the same application. Run them with `stillgood run conversations.yaml`.
python: assistant.py:chat
model:
  id: local:HuggingFaceTB/SmolLM2-360M-Instruct
  temperature: 0
  max_tokens: 60
  chat_template: tools.jinja
# It plays the user, which takes a larger model.
judge_model: {id: "local:HuggingFaceTB/SmolLM2-1.7B-Instruct", temperature: 0, max_tokens: 60}
cases:
  - id: scripted
    vars: {question: "What does delivery cost?"}
    steps:
      - checks: [{contains: 4 euros}]
        user: Where is order 1042?
      - checks: [{calls: order_status}, {contains: shipped}]
        user: How soon do refunds reach my card?
      - checks: [{contains: 5 days}]
  - id: simulated
    vars: {question: "What does delivery cost?"}
    steps:
      - user: {plays: You want to know where your order 1042 is., turns: 1}
    checks:
      - calls: [{name: order_status, args: {order: "1042"}}]
      - not_contains: lost
