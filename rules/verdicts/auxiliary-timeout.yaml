id: auxiliary-timeout
meaning: A side call timed out, not the conversation's own call.
cause: >-
  Compression, titles and vision use a client and limits of their own, under `auxiliary` in config.yaml. The provider's
  stale and request timeouts do not apply to them.
subject: side-call
when: tool IS NOT NULL
priority: 80
severity:
  - level: note
confidence:
  - level: high
summary:
  - first:
      - {when: age_s IS NOT NULL, text: "The side call for {tool} timed out after {age_s}."}
      - text: The side call for {tool} timed out.
advice:
  - text: Raise auxiliary.{tool}.timeout in config.yaml, or give that task a faster model.
fires:
  log: |
    2027-01-02 02:05:30,000 WARNING agent.title_generator: Title generation failed: Request timed out.
near_miss:
  log: |
    2027-01-02 02:05:30,000 WARNING agent.title_generator: Title generation failed: HTTP 401: bad key
