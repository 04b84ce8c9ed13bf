goal: |
  Clean payments.csv for import and write the result to clean.csv, as UTF-8 CSV with the header
  `payment_id,email,paid_on,amount_cents,memo`.

  - Trim the spaces around every field. Put ids in upper case and emails in lower case.
  - Write dates as YYYY-MM-DD. Those with slashes are day/month/year.
  - Turn the dollar amounts into whole cents. An amount in parentheses is negative.
  - Drop blank lines, repeated headers and rows with no email or no amount.
  - Where several remaining rows share an id, keep the last. Sort the rows by id.
check: python3 check.py
