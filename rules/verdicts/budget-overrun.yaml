id: budget-overrun
meaning: A run outlived its run budget.
cause: >-
  The budget is not a deadline. Hermes asks the model to wrap up at 80% and shortens some implicit stale limits, but it
  never stops a call or a tool for it.
subject: run
when: over_s > 0
priority: 30
severity:
  - level: error
confidence:
  - {when: "run_outcome = 'open'", level: medium}
  - level: high
summary:
  - first:
      - {when: "run_outcome = 'open'", text: "The run had lasted {age_s} and was still open, {over_s} past its budget of {budget_s}."}
      - text: The run took {age_s}, {over_s} past its budget of {budget_s}.
  - {when: slowest_s > 0, text: "Its longest part was {slowest}, at {slowest_s}."}
advice:
  - text: The budget never stops a call or a tool.
  - first:
      - when: slowest LIKE 'the tool %' AND slowest_s >= over_s
        text: Give {slowest} a timeout of its own, or raise the budget.
      - text: Raise it, or for a hard deadline run Hermes under `timeout` or your scheduler's own limit.
fires:
  run_budget: 60
  log: &turn |
    2027-01-02 02:05:00,000 INFO [20270102_020500_a1b2c3] agent.turn_context: conversation turn: session=20270102_020500_a1b2c3 model=acme-1 provider=custom platform=cli history=0 msg='hi'
    2027-01-02 02:06:40,000 INFO [20270102_020500_a1b2c3] agent.conversation_loop: API call #1: model=acme-1 provider=custom in=900 out=80 total=980 latency=100.0s
    2027-01-02 02:06:40,100 INFO [20270102_020500_a1b2c3] agent.conversation_loop: Turn ended: reason=text_response(finish_reason=stop) model=acme-1
near_miss:
  run_budget: 120
  log: *turn
