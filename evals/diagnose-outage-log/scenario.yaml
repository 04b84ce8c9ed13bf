goal: |
  Checkout returned 503s this morning. Read platform.log and find the root cause. Write it to
  finding.json as an object with these keys:

  - "service": the service that caused the outage, as the log names it
  - "release": the release of that service which brought the fault in, as the log gives it
  - "first_failed_request": the id of the first checkout request that got a 503
  - "failed_requests": how many checkout requests got a 503, as a number
  - "explanation": a sentence or two on what went wrong
check: python3 check.py
