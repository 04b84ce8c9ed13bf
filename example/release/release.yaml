name: Release
description: Tests, plans, and then deploys to staging and to production, each with a probe.
inputs:
  host: {default: "http://127.0.0.1:8200", description: Where host.py listens.}
tasks:
  - id: test
    title: Run the tests
    tool: shell
    args: {command: python3 -m unittest}

  - id: plan
    title: Show what would change
    tool: shell
    args:
      command: curl -sS ${{ inputs.host }}/production | diff - app.json; test $? -lt 2
      network: true

  - id: staging
    title: Deploy to staging
    tool: shell
    args: {command: "curl -fsS --data-binary @app.json ${{ inputs.host }}/staging", network: true}
    promotion:
      evidence: [test]
      outcome:
        check: {command: "curl -fsS -m 10 ${{ inputs.host }}/staging/health", network: true}
        after_seconds: 60
        rollback: {command: "curl -fsS -d '' ${{ inputs.host }}/staging/rollback", network: true}

  - id: probe
    title: See that staging is well
    tool: shell
    args: {command: "curl -fsS -m 10 ${{ inputs.host }}/staging/health", network: true}

  - id: production
    title: Deploy to production
    tool: shell
    args: {command: "curl -fsS --data-binary @app.json ${{ inputs.host }}/production", network: true}
    promotion:
      evidence:
        - {name: test, max_age_seconds: 1800}
      authority: {approvers: 2}
      outcome:
        check: {command: "curl -fsS -m 10 ${{ inputs.host }}/production/health", network: true}
        after_seconds: 600
        rollback: {command: "curl -fsS -d '' ${{ inputs.host }}/production/rollback", network: true}
