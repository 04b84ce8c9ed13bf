"""The pipeline that every call takes, from its arguments to its observation.

- `pipeline` lists the steps in order. Start there.
- `prepared` finds a call's tool, and builds its context.
- `admission` checks grants, deny rules, the budget and the plan.
- `previews` works out what a call would do, and so its final risk.
- `facts` gathers what the policy needs for its verdict.
- `verdicts` decides whether the call runs or asks.
- `consent` opens a call's card, and decides what an approval or an edit covers.
- `staleness` notices that something changed while a card waited.
- `idempotency` lets only one of the calls that share a key take effect.
- `execution` runs the tool, records the result, and recovers after a crash.
- `files_seen` finds what a model has read of a file that it wants to replace.
"""
