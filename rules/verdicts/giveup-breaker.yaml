id: giveup-breaker
meaning: Hermes refused a call because of a streak of stale kills.
cause: >-
  Hermes counts a session's stale kills. Once the count reaches its limit, every call fails at once without being
  sent. Only a completed call resets it, or a switch of model or session.
when: killer = 'breaker'
priority: 10
severity:
  - level: error
confidence:
  - level: high
summary:
  - first:
      - {when: streak IS NOT NULL, text: "Hermes refused to send the call, after {streak} stale kills in a row."}
      - text: Hermes refused to send the call, after a streak of stale kills.
  - first:
      - {when: streak_seen = 0, text: The input does not show those kills.}
      - {when: "streak_seen < streak AND witness != 'trace'", text: "The input shows {streak_seen} of them."}
  - {when: fallback_model IS NOT NULL, text: "The fallback {fallback_model} answered."}
advice:
  - text: The session refuses every call until you switch model or start a new one.
  - first:
      - when: streak_seen > 0 AND (reasoning_model OR high_effort OR context_tokens > 50000 OR local)
        text: The model may have been working when it was cut, so wait longer for it.
      - {when: streak_seen > 0, text: "Mend the kills before it; a higher limit on the streak only prolongs the wait."}
      - text: The lines before this one in logs/agent.log show whether those kills cut a working model.
fix:
  - {when: streak_seen > 0 AND (reasoning_model OR high_effort OR context_tokens > 50000 OR local), do: wait-longer}
fires:
  log: |
    2027-01-02 02:20:00,000 WARNING [20270102_020500_a1b2c3] agent.conversation_loop: API call failed (attempt 1/3) error_type=RuntimeError provider=custom model=acme-1 summary=Provider has been unresponsive (no response received) for 5 consecutive stale attempts
near_miss:
  log: |
    2027-01-02 02:20:00,000 WARNING [20270102_020500_a1b2c3] agent.conversation_loop: API call failed (attempt 1/3) error_type=InternalServerError provider=custom model=acme-1 summary=HTTP 503: overloaded
