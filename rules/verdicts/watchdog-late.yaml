id: watchdog-late
meaning: A detector or a client timer fired far later than its threshold.
cause: >-
  Timers count wall time but only fire while the process runs. After a sleep, a suspended container or a frozen
  process, they find the limit long past and kill the call.
when: late
priority: 45
severity:
  - level: error
confidence:
  - {when: killer_inferred, level: medium}
  - level: high
summary:
  - text: The {killer} limit was {threshold_s}, but it fired after {waited_s}.
  - text: The machine was probably asleep, or the process frozen.
advice:
  - text: No timeout setting will help. Keep the machine awake while Hermes works (`caffeinate -i`, `systemd-inhibit`).
fires:
  log: |
    2027-01-02 07:08:00,000 WARNING agent.chat_completion_helpers: Stream stale for 9000s (threshold 180s) — no chunks received. model=acme-1 context=~9,000 tokens. Killing connection.
near_miss:
  log: |
    2027-01-02 02:08:00,000 WARNING agent.chat_completion_helpers: Stream stale for 200s (threshold 180s) — no chunks received. model=acme-1 context=~9,000 tokens. Killing connection.
