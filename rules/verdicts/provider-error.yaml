id: provider-error
meaning: The provider answered with an error, so no timeout was involved.
cause: A bad key, a spent quota, a rate limit, a request too large for the model, or a fault on the provider's side.
when: killer = 'provider' OR (killer = 'none' AND retries_exhausted AND cause IS NULL AND error_type IS NULL)
priority: 70
severity:
  - {when: "call_outcome = 'completed' OR review", level: note}
  - level: warning
confidence:
  - {when: "killer = 'none'", level: medium}
  - level: high
summary:
  - first:
      - when: killer = 'none'
        text: Every retry failed, in words that are no timer's or connection's, so probably the provider's own.
      - {when: status IS NOT NULL, text: "HTTP {status}: {cause_says}."}
      - text: "No timer fired: {cause_says}."
  - first:
      - {when: fallback_model IS NOT NULL, text: "The fallback {fallback_model} answered."}
      - {when: "call_outcome = 'completed'", text: A retry succeeded.}
      - {when: matching > 1, text: "It failed {matching} attempts."}
advice:
  - text: No timeout setting will help.
  - first:
      - {when: "cause = 'key'", text: "Check the API key, and that it may use this model."}
      - {when: "cause = 'quota'", text: "Add credit, wait for the quota to reset, or add a fallback provider."}
      - {when: "cause = 'context-size'", text: "Compress the conversation, start a new one, or correct model.context_length."}
      - {when: "cause = 'not-found'", text: Check the model's name and base_url.}
      - {when: "cause = 'bad-request' OR killer = 'none'", text: "`--raw` shows the provider's own words."}
      - text: If it recurs, add a fallback provider.
fires:
  log: |
    2027-01-02 02:05:01,000 WARNING [20270102_020500_a1b2c3] agent.conversation_loop: API call failed (attempt 1/3) error_type=RateLimitError provider=custom model=acme-1 summary=HTTP 429: slow down
near_miss:
  log: |
    2027-01-02 02:05:01,000 WARNING [20270102_020500_a1b2c3] agent.conversation_loop: API call failed (attempt 1/3) error_type=APIConnectionError provider=custom model=acme-1 summary=Connection error.
