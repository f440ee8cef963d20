prompt: triage.md
model:
  id: openai-compatible:triage
  base_url: http://127.0.0.1:47113/v1
  temperature: 0.5
  seed: 7
  price: {input: 1, output: 2}
judge_model: {id: "openai-compatible:judge", base_url: "http://127.0.0.1:47113/v1"}
cases:
  - tickets.csv
  - vars: {ticket: "Où est ma facture? The invoice is missing.", priority: high}
    expected: billing
    checks: [{starts_with: bill}]
checks:
  - label: [billing, bug, feature]
  - words: {max: 3}
  - not_contains: sorry
    critical: true
  - python: rules.py:is_lower_case
  - judge: The answer is polite.
  - golden: expected
  - matches: "^[a-z]+$"
    when: vars.priority == "high"
