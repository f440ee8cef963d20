python: app.py:reply
cases:
  - {id: refund, vars: {question: "How long does a refund take?"}, expected: 5 days}
  - {vars: {question: "When are you open?"}, expected: 9 to 5}
checks: [contains]
