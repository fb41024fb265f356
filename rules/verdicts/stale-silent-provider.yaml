id: stale-silent-provider
meaning: A silence detector killed a call, and nothing suggests that the model was working.
cause: >-
  The provider accepted the request and then sent nothing. The detector did its job; what hurts is the time spent
  waiting for it, on every attempt.
when: >-
  silence_kill AND NOT late
  AND NOT (reasoning_model OR high_effort OR coalesce(context_tokens, 0) > 50000 OR local OR slow_retry OR answered_late)
priority: 40
severity:
  - level: error
confidence:
  - {when: hybrid_model OR killer_inferred OR model IS NULL, level: medium}
  - level: high
summary:
  - first:
      - {when: waited_s IS NULL, text: "Hermes's {killer} detector cut the call."}
      - when: killer_inferred AND witness = 'trace'
        text: The call broke after {age_s}, and the breaker's count shows that Hermes cut it for silence.
      - {when: matching > 1, text: "Hermes cut the call {matching} times, the last after {waited_s} of silence."}
      - {when: "killer = 'nonstream-stale'", text: "Hermes cut the call after {waited_s} without a whole answer."}
      - text: Hermes cut the call after {waited_s} of silence.
  - first:
      - {when: model IS NULL, text: "The input does not name the model, so it cannot show whether the model was working."}
      - when: retry_s IS NOT NULL AND fallback_model IS NULL
        text: A retry succeeded in {retry_s}, so the provider had probably stalled.
      - {when: hybrid_model, text: "This model reasons only sometimes, and nothing shows whether it was doing so."}
      - text: Nothing suggests that the model was working.
  - first:
      - {when: fallback_model IS NOT NULL, text: "The fallback {fallback_model} answered."}
      - {when: "call_outcome = 'failed'", text: The call then failed.}
  - {when: repeats > 0, text: "The kill missed its socket, so the one request stayed open and was declared stale again."}
  - {when: owner_unsure, text: "The line names no session, and another session fits it as well as this one."}
advice:
  - first:
      - when: limit_today_s <= threshold_s / 1.4
        text: Your settings now give {limit_today_s}. If you changed them before this call, restart Hermes.
      - when: model IS NULL OR (hybrid_model AND retry_s IS NULL)
        text: If the model was thinking, raise its stale_timeout_seconds. If the provider was down, add a fallback.
      - when: threshold_s <= 60 AND fallback_model IS NOT NULL
        text: The limit and the fallback did their job, so there is nothing to change.
      - {when: threshold_s <= 60, text: "The limit is already short. What helps is a fallback provider that works."}
      - text: A longer wait will not help. Give up as soon as your slowest answers allow, and fall back to another provider.
  - when: repeats > 0 AND NOT answered_late
    text: Only the read timeout ends a request that a kill missed. From Hermes 0.20.0 a kill closes it, so upgrade too.
fix:
  - when: >-
      model IS NOT NULL AND (config_known OR NOT killer_inferred) AND NOT (hybrid_model AND retry_s IS NULL)
      AND NOT coalesce(limit_today_s <= threshold_s / 1.4, false)
    do: give-up-sooner
fires:
  log: |
    2027-01-02 02:08:00,000 WARNING agent.chat_completion_helpers: Stream stale for 180s (threshold 180s) — no chunks received. model=acme-1 context=~9,000 tokens. Killing connection.
near_miss:
  log: |
    2027-01-02 02:08:00,000 WARNING agent.chat_completion_helpers: Stream stale for 240s (threshold 240s) — no chunks received. model=acme-1 context=~90,000 tokens. Killing connection.
