id: client-timeout
meaning: The HTTP client's read or request timeout fired.
cause: >-
  Beneath Hermes's detectors, the HTTP client has timers of its own. One that is shorter than the stale limit fires
  first, so raising the stale limit alone changes nothing.
when: killer IN ('socket-read', 'request-timeout')
priority: 42
severity:
  - level: error
confidence:
  - level: high
summary:
  - first:
      - {when: matching > 1 AND age_s IS NOT NULL, text: "The HTTP client's {killer} timer fired {matching} times, the last after {age_s}."}
      - {when: matching > 1, text: "The HTTP client's {killer} timer fired {matching} times."}
      - {when: age_s IS NOT NULL, text: "The HTTP client's {killer} timer fired after {age_s}."}
      - text: The HTTP client's {killer} timer fired.
  - {when: config_known AND threshold_s < watchdog_s, text: "At {threshold_s}, it comes before the {watchdog} limit of {watchdog_s}."}
  - first:
      - {when: fallback_model IS NOT NULL, text: "The fallback {fallback_model} answered."}
      - {when: retry_s IS NOT NULL, text: "A retry succeeded in {retry_s}."}
      - {when: "call_outcome = 'failed'", text: The call then failed.}
  - {when: owner_unsure, text: "The line names no session, and another session fits it as well as this one."}
advice:
  - first:
      - {when: late, text: "It fired long after its limit, so no setting will help."}
      - when: reasoning_model OR high_effort OR context_tokens > 50000 OR local OR slow_retry
        text: The model may have been working, so wait longer for it.
      - {when: threshold_s >= 600, text: "Nothing suggests that the model was working. Give up sooner, and fall back to another provider."}
      - text: If the model needs longer, raise this timer. If the provider was down, add a fallback.
fix:
  - {when: NOT late AND (reasoning_model OR high_effort OR context_tokens > 50000 OR local OR slow_retry), do: wait-longer}
  - {when: NOT late AND threshold_s >= 600, do: give-up-sooner}
  - {when: NOT late, do: wait-longer}
fires:
  log: |
    2027-01-02 02:07:00,000 WARNING agent.stream_diag: Stream drop on attempt 2/3 — retrying. provider=custom error_type=ReadTimeout error=The read operation timed out chunks=0 elapsed=120.10s
near_miss:
  log: |
    2027-01-02 02:07:00,000 WARNING agent.stream_diag: Stream drop on attempt 2/3 — retrying. provider=custom error_type=ConnectTimeout error=timed out chunks=0 elapsed=30.10s
