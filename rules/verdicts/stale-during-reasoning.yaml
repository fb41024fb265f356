id: stale-during-reasoning
meaning: A silence detector killed a call, and there is a sign that the model was working.
cause: >-
  Hermes takes a long silence for a dead connection. A model that thinks before it writes, reads a large context or
  runs on slow hardware is just as silent. The retry starts from nothing, and is often cut at the same point.
when: >-
  silence_kill AND NOT late
  AND (reasoning_model OR high_effort OR context_tokens > 50000 OR local OR slow_retry OR answered_late)
priority: 20
severity:
  - level: error
confidence:
  - {when: killer_inferred, level: medium}
  - {when: high_effort OR context_tokens > 50000 OR local OR slow_retry OR answered_late, level: high}
  - level: medium
summary:
  - first:
      - {when: waited_s IS NULL, text: "Hermes's {killer} detector cut the call."}
      - when: killer_inferred AND witness = 'trace'
        text: The call broke after {age_s}, and the breaker's count shows that Hermes cut it for silence.
      - {when: matching > 1, text: "Hermes cut the call {matching} times, the last after {waited_s} of silence."}
      - {when: "killer = 'nonstream-stale'", text: "Hermes cut the call after {waited_s} without a whole answer."}
      - text: Hermes cut the call after {waited_s} of silence.
  - first:
      - {when: answered_late, text: "Its output arrived after the kill, so the model was working."}
      - {when: slow_retry, text: "The retry took {retry_s} and succeeded, so the model was probably working."}
      - {when: local, text: "The endpoint is local, so the model may have been loading or reading the prompt."}
      - {when: context_tokens > 50000, text: "With {context_tokens} tokens to read, the model may have been working."}
      - {when: high_effort, text: "At high reasoning effort, the model may have been thinking."}
      - text: This is a reasoning model, so it may have been thinking; a dead connection would look the same.
  - first:
      - {when: fallback_model IS NOT NULL, text: "The fallback {fallback_model} answered."}
      - {when: retry_s IS NOT NULL AND NOT slow_retry, text: "A retry succeeded in {retry_s}."}
      - {when: "call_outcome = 'failed'", text: The call then failed.}
  - {when: repeats > 0, text: "The kill missed its socket, so the one request stayed open and was declared stale again."}
  - {when: owner_unsure, text: "The line names no session, and another session fits it as well as this one."}
advice:
  - first:
      - when: limit_today_s >= 1.9 * threshold_s AND limit_today_s >= 1.25 * coalesce(retry_s, 0)
        text: Your settings now give {limit_today_s}. If you changed them before this call, restart Hermes.
      - {when: upgrade_version IS NOT NULL, text: "Hermes {upgrade_version} gives this call {upgrade_limit_s}. Upgrade, or wait longer."}
      - when: retry_s < threshold_s / 10 AND NOT answered_late AND fallback_model IS NULL
        text: So quick a retry hints at a stall, which Hermes handled. If these kills recur, wait longer.
      - text: Wait longer for this model.
  - when: repeats > 0 AND NOT answered_late
    text: Only the read timeout ends a request that a kill missed. From Hermes 0.20.0 a kill closes it, so upgrade too.
fix:
  - when: NOT coalesce(limit_today_s >= 1.9 * threshold_s AND limit_today_s >= 1.25 * coalesce(retry_s, 0), false)
    do: wait-longer
fires:
  log: |
    2027-01-02 02:08:00,000 WARNING agent.chat_completion_helpers: Stream stale for 180s (threshold 180s) — no chunks received. model=deepseek-r1 context=~9,000 tokens. Killing connection.
near_miss:
  log: |
    2027-01-02 02:08:00,000 WARNING agent.chat_completion_helpers: Stream stale for 180s (threshold 180s) — no chunks received. model=acme-1 context=~9,000 tokens. Killing connection.
