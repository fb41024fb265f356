id: supervisor-timeout
meaning: A supervisor ended the run.
cause: >-
  Cron, the gateway, the turn watchdog and a subagent's parent each end a run that shows no activity, or outlasts its
  time. They fire whether the run was waiting for the model or for a tool.
subject: run
when: killer IS NOT NULL
priority: 35
severity:
  - level: error
confidence:
  - level: high
summary:
  - first:
      - {when: waited_s IS NULL, text: "The {killer} supervisor ended the run."}
      - {when: "killer = 'subagent-timeout'", text: "Its parent ended the subagent after {waited_s}."}
      - text: The {killer} supervisor ended the run after {waited_s} without activity.
  - first:
      - {when: tool IS NOT NULL, text: "It was running the tool {tool}, not waiting for the model."}
      - {when: "cause = 'in-tool'", text: "It was running a tool, not waiting for the model."}
      - {when: "cause = 'in-call'", text: It was waiting for the model.}
      - text: The input does not show what it was waiting for.
advice:
  - first:
      - when: limit_today_s >= 1.9 * threshold_s
        text: Your settings now give {limit_today_s}. If you changed them before this call, restart Hermes.
      - {when: "tool IS NOT NULL OR cause = 'in-tool'", text: "No model timeout will help. Find why the tool stalled; if it needs that long, raise this limit."}
      - when: &outwaited >-
          cause = 'in-call' AND killer != 'subagent-timeout' AND coalesce(watchdog_s >= threshold_s, watchdog IS NULL)
          AND NOT (reasoning_model OR high_effort)
        text: Give up on a silent call before the supervisor gives up on the run, so that Hermes can retry.
      - text: If the work needs that long, raise this limit.
fix:
  - {when: *outwaited, do: give-up-sooner}
  - {when: "NOT coalesce(limit_today_s >= 1.9 * threshold_s, false)", do: wait-longer}
fires:
  log: |
    2027-01-02 02:15:00,000 ERROR cron.scheduler: Job 'digest' idle for 604s (inactivity limit 600s) | last_activity=executing tool: terminal | iteration=1/90 | tool=terminal
near_miss:
  log: |
    2027-01-02 02:15:00,000 ERROR cron.scheduler: Job 'digest' failed: RuntimeError: HTTP 429: slow down
