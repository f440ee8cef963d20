# The same replies before a judge, which needs ANTHROPIC_API_KEY or another `judge_model`:
#   stillgood run judged.yaml
#   stillgood calibrate labels.csv judged.yaml --check helpful
output: "{{ response }}"
judge_model: anthropic:claude-sonnet-5-6
cases: tickets.yaml
checks:
  - judge: faithful
    context: "{{ policy }}"
  - judge: {must_have: [a clear yes or no], must_not: [blame the customer]}
  - judge: {rubric: It helps the customer., scale: [1, 5], min: 4}
    name: helpful
  - judge: Warmer and clearer.
    against: expected
