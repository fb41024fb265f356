id: silent-hang
meaning: A call went out, nothing came back, and no watchdog ended it, although one was due or none was armed.
cause: >-
  Either the call has no silence detector (a local endpoint, or an inline call in some releases), or the detector is
  stuck with the rest of the process.
when: hung AND NOT review AND NOT follow_on AND NOT (coalesce(platform, '') = 'cron' AND call_number >= 2)
priority: 25
severity:
  - level: error
confidence:
  - {when: "heartbeat_stopped OR witness = 'recording' OR (watchdog IS NOT NULL AND NOT streamed AND NOT release_guessed)", level: high}
  - level: medium
summary:
  - first:
      - {when: watchdog IS NULL, text: "Call {call_number} had been silent for {silent_s}, with no silence detector armed."}
      - text: Call {call_number} had been silent for {silent_s}, though {watchdog} was due at {watchdog_s}.
  - first:
      - {when: heartbeat_stopped, text: The session's heartbeat has stopped.}
      - when: NOT (witness = 'recording' OR (watchdog IS NOT NULL AND NOT streamed AND NOT release_guessed))
        text: It probably hung, but a very long answer or a killed process would look the same in a log.
  - {when: backstop IS NOT NULL AND silent_s < backstop_s AND NOT process_ended, text: "Only {backstop} ends it, at {backstop_s}."}
  - {when: hung AND release_guessed, text: "Its limits are those of Hermes {hermes_version}, which is a guess."}
advice:
  - {when: NOT process_ended, text: "If the process still runs, `py-spy dump` on it shows where it is stuck."}
  - first:
      - {when: watchdog IS NULL AND upgrade_version IS NOT NULL, text: "From Hermes {upgrade_version} a detector watches this call: upgrade, or set a limit."}
      - {when: watchdog IS NULL, text: Set a limit.}
      - text: No limit will help a watchdog that did not fire.
  - {when: "witness != 'recording'", text: "The flight recorder (`killtrace recorder install`) would prove the next one."}
fix:
  - {when: watchdog IS NULL, do: give-up-sooner}
fires:
  now: "2027-01-02T02:25:00"
  log: &turn |
    2027-01-02 02:05:00,000 INFO [20270102_020500_a1b2c3] agent.turn_context: conversation turn: session=20270102_020500_a1b2c3 model=acme-1 provider=openrouter platform=cli history=0 msg='hi'
near_miss:
  now: "2027-01-02T02:08:00"
  log: *turn
