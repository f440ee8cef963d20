output: "{{ response }}"
cases:
  - {id: sent, vars: {response: '{"id": 1, "status": "sent", "total": 5}'}}
  - {id: "a:b", vars: {response: '{"id": 2, "status": "sent", "total": 7}'}, tags: [odd]}
  - {id: no-total, vars: {response: '{"id": 3, "status": "sent"}'}}
checks:
  - schema: order.schema.json
  - equals: sent
    at: $.status
  - expr: json.id > 0
  - no_pii
  - golden: orders
    ignore: [$.id]
