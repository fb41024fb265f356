id: interrupted
meaning: The user or a process exit ended the call.
cause: Ctrl-C, /stop, a new message, or a process that stopped while the call was out. No timer fired.
when: >-
  NOT review
  AND (killer = 'user' OR (killer = 'process-exit' AND NOT (follow_on AND process_ended))
       OR (killer = 'none' AND cause IN ('lease-lost', 'claim-lost')))
priority: 90
severity:
  - level: note
confidence:
  - {when: process_ended, level: medium}
  - level: high
summary:
  - first:
      - {when: "process_ended AND witness = 'recording'", text: "The process ended, or froze, while the call was out."}
      - {when: process_ended, text: The process ended while the call was out.}
      - {when: "killer != 'user'", text: "Hermes interrupted the call: {cause_says}."}
      - {when: age_s IS NOT NULL, text: "The user interrupted the call after {age_s}."}
      - text: The user interrupted the call.
advice:
  - text: No timer fired, so there is nothing to change.
fires:
  log: |
    2027-01-02 02:05:30,000 INFO [20270102_020500_a1b2c3] agent.conversation_loop: Turn ended: reason=interrupted_during_api_call model=acme-1 api_calls=1/90
near_miss:
  log: |
    2027-01-02 02:05:30,000 INFO [20270102_020500_a1b2c3] agent.conversation_loop: Turn ended: reason=interrupted_during_api_call(background_review_superseded) model=acme-1 api_calls=1/90
