id: upstream-disconnect
meaning: The provider or a proxy cut the connection, with no kill before it.
cause: >-
  The far side closed the socket. Cuts at one age point to the idle limit of a proxy or load balancer, which a
  thinking model runs into.
when: killer = 'upstream'
priority: 60
severity:
  - {when: "call_outcome = 'completed' OR review", level: note}
  - level: warning
confidence:
  - {when: fits_stale_limit, level: low}
  - {when: "killer_inferred OR witness IN ('trace', 'excerpt')", level: medium}
  - level: high
summary:
  - first:
      - when: fits_stale_limit
        text: >-
          The connection broke after {age_s}. That fits the {watchdog} limit of {watchdog_s}, and a trace cannot tell
          Hermes's own kill from a cut by the far side.
      - {when: matching > 1 AND age_s IS NOT NULL, text: "The far side cut the connection {matching} times, the last after {age_s}."}
      - {when: matching > 1, text: "The far side cut the connection {matching} times."}
      - {when: age_s IS NOT NULL, text: "The far side cut the connection after {age_s}."}
      - text: The far side cut the connection.
  - {when: NOT fits_stale_limit AND witness != 'trace', text: The input shows no kill by Hermes before it.}
  - {when: repeated_age_s IS NOT NULL, text: "Several cuts came at {repeated_age_s}, as a proxy's idle limit would."}
  - {when: "call_outcome = 'completed'", text: A retry succeeded.}
  - {when: owner_unsure, text: "The line names no session, and another session fits it as well as this one."}
advice:
  - first:
      - {when: fits_stale_limit, text: "logs/agent.log would settle it: Hermes logs each of its kills."}
      - when: repeated_age_s IS NOT NULL
        text: No timeout setting of Hermes's will help. Raise the {repeated_age_s} idle limit on the proxy or gateway in between, or use another route.
      - text: No timeout setting will help. If it recurs, check the proxy or VPN in between, or add a fallback provider.
fires:
  log: |
    2027-01-02 02:06:00,000 WARNING agent.stream_diag: Stream drop on attempt 2/3 — retrying. provider=custom error_type=RemoteProtocolError error=peer closed connection chunks=0 elapsed=60.10s
near_miss:
  log: |
    2027-01-02 02:08:00,000 WARNING agent.chat_completion_helpers: Stream stale for 180s (threshold 180s) — no chunks received. model=acme-1 context=~9,000 tokens. Killing connection.
    2027-01-02 02:08:00,200 WARNING agent.stream_diag: Stream drop on attempt 2/3 — retrying. provider=custom error_type=RemoteProtocolError error=peer closed connection chunks=0 elapsed=180.20s
