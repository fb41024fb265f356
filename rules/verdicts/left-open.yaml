id: left-open
meaning: The input ends with a call still out. Only `check` reports it, and only if fail-on names it.
cause: >-
  A call that hangs writes nothing, so a log that ends on one cannot show how long it hung. Where Hermes should have
  finished before the check, as in most CI jobs, the open call is itself the fault.
when: call_outcome = 'open' AND killer IS NULL AND NOT hung AND NOT review AND NOT follow_on
enabled: false
priority: 80
severity:
  - level: warning
confidence:
  - {when: "witness = 'recording'", level: high}
  - level: medium
summary:
  - text: Call {call_number} had no answer when the input ended.
advice:
  - text: Let Hermes finish before the check. If it was stopped, pass that time as --now, and killtrace tells whether the call had hung.
fires:
  log: |
    2027-01-02 02:05:00,000 INFO [20270102_020500_a1b2c3] agent.turn_context: conversation turn: session=20270102_020500_a1b2c3 model=acme-1 provider=custom platform=cli history=0 msg='hello'
near_miss:
  now: "2027-01-02T03:05:00"
  log: |
    2027-01-02 02:05:00,000 INFO [20270102_020500_a1b2c3] agent.turn_context: conversation turn: session=20270102_020500_a1b2c3 model=acme-1 provider=custom platform=cli history=0 msg='hello'
