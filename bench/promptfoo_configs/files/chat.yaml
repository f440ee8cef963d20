- role: system
  content: "{{ list }} {{ flag }}"
- role: user
  content: [{type: text, text: "SAY:{{say}}"}]
