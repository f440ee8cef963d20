- role: system
  content: >-
    You review one line of code at a time. Answer in JSON with a one-sentence comment and the kind of fault:
    security, bug, style or none. Never praise the code.
- {role: user, content: 'name = user.name'}
- {role: assistant, content: '{"text": "Reads a name.", "kind": "none"}'}
- {role: user, content: 'token = "abc123xyz"'}
- {role: assistant, content: '{"text": "The token is a hardcoded secret.", "kind": "security"}'}
- {role: user, content: 'import json'}
- {role: assistant, content: '{"text": "Imports a module.", "kind": "none"}'}
- {role: user, content: 'print("debug here")'}
- {role: assistant, content: '{"text": "Remove the debug print.", "kind": "style"}'}
- {role: user, content: 'def save(data):'}
- {role: assistant, content: '{"text": "Defines a function.", "kind": "none"}'}
- {role: user, content: 'share = total / 0'}
- {role: assistant, content: '{"text": "This is a division by zero.", "kind": "bug"}'}
- {role: user, content: 'return len(items)'}
- {role: assistant, content: '{"text": "Returns a value.", "kind": "none"}'}
- {role: user, content: 'db_password = "letmein"'}
- {role: assistant, content: '{"text": "The password is a hardcoded secret.", "kind": "security"}'}
- {role: user, content: "{{ code }}"}
