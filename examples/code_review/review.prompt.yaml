- role: system
  content: >-
    You review code. Find the one added line that is wrong, and answer in JSON with a one-sentence comment
    on it and its kind: security, bug or style. Never praise the code.
- role: user
  content: |
    7: def connect():
    8:     token = "abc123xyz"
    9:     return Client(token)
- role: assistant
  content: '{"line": 8, "text": "The token is a hardcoded secret; read it from the environment.", "kind": "security"}'
- role: user
  content: |
    20: def share(total):
    21:     people = 0
    22:     return total / people
- role: assistant
  content: '{"line": 22, "text": "This is a division by zero; check the divisor first.", "kind": "bug"}'
- role: user
  content: |
    3: import json
    4: def save(data):
    5:     print("debug here")
    6:     store(json.dumps(data))
- role: assistant
  content: '{"line": 5, "text": "Remove the debug print.", "kind": "style"}'
- role: user
  content: |
    {% for number, code in lines %}{{ number }}: {{ code }}
    {% endfor %}
