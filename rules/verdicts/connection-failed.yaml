id: connection-failed
meaning: The provider was never reached, with no kill before it.
cause: The name did not resolve, the connection was refused or timed out, or TLS failed. No request reached the model.
when: killer = 'network'
priority: 65
severity:
  - {when: "call_outcome = 'completed' OR review", level: note}
  - level: warning
confidence:
  - {when: killer_inferred, level: medium}
  - level: high
summary:
  - first:
      - {when: "cause = 'request-timed-out'", text: "Connecting to the provider timed out after {age_s}."}
      - {when: killer_inferred AND age_s IS NULL, text: "Hermes logged only a connection error, so the provider was probably never reached."}
      - {when: killer_inferred AND age_s < 1, text: "A connection error came at once, so the provider was never reached."}
      - {when: killer_inferred, text: "A connection error came after {age_s}, so the provider was probably never reached."}
      - text: The provider could not be reached.
  - first:
      - {when: "call_outcome = 'completed'", text: A retry succeeded.}
      - {when: matching > 1, text: "That happened on {matching} attempts."}
advice:
  - text: No timeout setting will help.
  - first:
      - {when: local, text: "Check that the local server is running, and its port in base_url."}
      - text: Check the network, DNS, any proxy and base_url.
fires:
  log: |
    2027-01-02 02:05:01,000 WARNING agent.stream_diag: Stream drop on attempt 2/3 — retrying. provider=custom error_type=ConnectError error=[Errno 111] Connection refused chunks=0 elapsed=0.01s
near_miss:
  log: |
    2027-01-02 02:07:00,000 WARNING agent.stream_diag: Stream drop on attempt 2/3 — retrying. provider=custom error_type=APIConnectionError error=Connection error. chunks=0 elapsed=120.00s
