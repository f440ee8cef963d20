- id: broken-kettle
  expected: The refund is approved.
  vars:
    policy: &policy Damaged goods are refunded within 5 days. Other returns are accepted for 30 days.
    message: My kettle arrived cracked. Can I have my money back?
    response: >-
      I am sorry that your kettle arrived cracked. I have approved your refund, and it will reach you
      within 5 days.
- id: late-return
  expected: The pan cannot be returned.
  vars:
    policy: *policy
    message: I bought a pan three months ago and never used it. May I return it?
    response: >-
      Thank you for asking. Sadly we cannot accept a return of the pan, because returns close after 30 days.
