- id: export-timeout
  vars:
    ticket: >-
      Exports time out since Monday for big projects, e.g. our archive. Small ones work. We tried
      two browsers. Write to dana@example.com or call +1 415 555 2671.
    response: |
      ## Summary
      Exports of large projects, e.g. the customer's archive, time out. It began on Monday.

      ## Details
      - Small projects export normally.
      - Two browsers were tried.
      - The customer left contact details on the ticket.

      ## Next step
      Check the export service's logs from Monday on.
- id: wrong-currency
  vars:
    ticket: >-
      Our invoices switched from euros to dollars after we changed our address. Finance has rejected
      the last one and needs a new copy this week.
    response: |
      ## Summary
      Invoices are in dollars instead of euros since an address change.

      ## Details
      - They were in euros before.
      - Finance rejected the latest invoice.
      - A corrected copy is needed this week.

      ## Next step
      Reset the account's currency and reissue the invoice.
