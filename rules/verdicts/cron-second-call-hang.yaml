id: cron-second-call-hang
meaning: A cron run's first call completed, and a later one never returned.
cause: >-
  Some releases make a cron job's calls on the conversation's own thread, with no silence detector. If the provider
  stalls after a tool's result, the job says "running" until cron's inactivity limit or the HTTP timeout ends it.
when: >-
  platform = 'cron' AND call_number >= 2 AND NOT review
  AND (hung OR killer IN ('cron-inactivity', 'turn-liveness', 'gateway-inactivity')
       OR (call_outcome = 'failed' AND all_attempts_killed))
priority: 15
severity:
  - level: error
confidence:
  - when: hung AND NOT (heartbeat_stopped OR witness = 'recording' OR (watchdog IS NOT NULL AND NOT streamed AND NOT release_guessed))
    level: medium
  - level: high
summary:
  - text: The cron run's first call completed, and call {call_number} never returned.
  - first:
      - {when: hung AND watchdog IS NULL, text: "It had been silent for {silent_s}, with no silence detector armed."}
      - {when: hung, text: "It had been silent for {silent_s}, though {watchdog} was due at {watchdog_s}."}
      - {when: all_attempts_killed AND attempts > 1, text: "All {attempts} attempts were cut, and the run failed."}
      - {when: waited_s IS NULL, text: "The {killer} limit ended the run."}
      - {when: watchdog IS NULL, text: "No silence detector was armed, so {killer} ended the run after {waited_s}."}
      - text: The {killer} limit ended the run after {waited_s}.
  - when: hung AND NOT (heartbeat_stopped OR witness = 'recording' OR (watchdog IS NOT NULL AND NOT streamed AND NOT release_guessed))
    text: It probably hung, but a very slow answer or a killed process would look the same in a log.
  - {when: hung AND release_guessed, text: "Its limits are those of Hermes {hermes_version}, which is a guess."}
advice:
  - {when: hung AND NOT process_ended, text: "If the job still says running, restart the gateway to free it."}
  - first:
      - {when: watchdog IS NULL AND upgrade_version IS NOT NULL, text: "From Hermes {upgrade_version} a detector watches this call: upgrade, or change the limit."}
      - {when: hung AND watchdog IS NOT NULL, text: "No limit will help a watchdog that did not fire. `py-spy dump` on the process shows where it is stuck."}
      - when: all_attempts_killed AND (reasoning_model OR high_effort OR context_tokens > 50000 OR local)
        text: The model may have been working when it was cut, so wait longer for it.
      - when: &cut_short >-
          NOT hung AND CASE WHEN all_attempts_killed THEN killer IN ('socket-read', 'request-timeout') AND threshold_s < 600
          ELSE reasoning_model OR high_effort OR watchdog_s < threshold_s END
        text: If the call needs that long, raise this limit.
      - text: Give up on a silent call sooner, so that Hermes has time to retry or fall back.
fix:
  - {when: all_attempts_killed AND (reasoning_model OR high_effort OR context_tokens > 50000 OR local), do: wait-longer}
  - {when: *cut_short, do: wait-longer}
  - {when: NOT (hung AND watchdog IS NOT NULL), do: give-up-sooner}
fires:
  hermes_version: 0.19.0
  now: "2027-01-02T02:14:00"
  log: &run |
    2027-01-02 02:05:00,000 INFO [cron_6f1eecf637a3_20270102_020500] agent.turn_context: conversation turn: session=cron_6f1eecf637a3_20270102_020500 model=acme-1 provider=custom platform=cron history=0 msg='digest'
    2027-01-02 02:05:04,000 INFO [cron_6f1eecf637a3_20270102_020500] agent.conversation_loop: API call #1: model=acme-1 provider=custom in=900 out=80 total=980 latency=4.0s
    2027-01-02 02:05:05,000 INFO [cron_6f1eecf637a3_20270102_020500] agent.tool_executor: tool terminal completed (1.00s, 74 chars)
near_miss:
  hermes_version: 0.19.0
  now: "2027-01-02T02:06:00"
  log: *run
