- role: system
  content: |
    You help travellers. Your tools are:
    {{ tools }}
    Write Thought:, Action: and Action Input: to use a tool. After its Observation:, write Final Answer:.
- role: user
  content: How warm is it in Lisbon?
- role: assistant
  content: |-
    Thought: I need the weather in Lisbon.
    Action: get_weather
    Action Input: {"city": "Lisbon"}
- role: user
  content: 'Observation: {"celsius": 21}'
- role: assistant
  content: "Final Answer: It is 21 degrees in Lisbon."
- role: user
  content: What is the weather in Cairo?
- role: assistant
  content: |-
    Thought: I need the weather in Cairo.
    Action: get_weather
    Action Input: {"city": "Cairo"}
- role: user
  content: 'Observation: {"celsius": 33}'
- role: assistant
  content: "Final Answer: It is 33 degrees in Cairo."
- role: user
  content: "{{ question }}"
