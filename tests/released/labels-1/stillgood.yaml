model: &model {id: "openai-compatible:scripted", base_url: "http://127.0.0.1:1/v1"}
judge_model: *model
messages:
  - {role: system, content: Returns take 30 days.}
  - {role: user, content: "{{ input }}"}
checks:
  - judge: faithful
cases:
  - {id: private, vars: {input: Write to ann.lee@fastmail.com}, expected: A promise., tags: [mail]}
  - {id: talk, vars: {input: Hello}, steps: [{user: And then?}, {checks: [{contains: then}]}]}
  - {id: call, vars: {input: Where is order 7?}}
  - {id: doubtful, vars: {input: Maybe}}
  - {id: skipped, vars: {input: Hm}}
