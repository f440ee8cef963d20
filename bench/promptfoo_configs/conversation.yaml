prompts:
  - |
    [{% for turn in _conversation %}
      {"role": "user", "content": {{ turn.input | replace("SAY:", "") | dump }}},
      {"role": "assistant", "content": {{ turn.output | dump }}},
    {% endfor %}{"role": "user", "content": "SAY:{{ say }}"}]
providers: ["openai:gpt-4o-mini", "anthropic:messages:claude-haiku-4-5"]
defaultTest:
  assert: [{type: contains, value: good}]
tests:
  - {description: first, vars: {say: a good start}, metadata: {conversationId: one}}
  - {description: apart, vars: {say: [good, bad]}}
  - {description: second, vars: {say: a bad turn}, metadata: {conversationId: one}}
  - {description: third, vars: {say: a good end}, metadata: {conversationId: one}}
