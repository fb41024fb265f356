# The variables and config keys that bear on a timeout. `since` and `until` are the first and last releases that
# read one; `layer` is the one that it is meant to move, and `only` the calls that it reaches.
# The keys under `providers` exist in every release.
settings:
  HERMES_STREAM_STALE_TIMEOUT: {layer: stream-stale, only: "streams, and a Responses call is not watched as one"}
  HERMES_LOCAL_STREAM_STALE_TIMEOUT: {layer: stream-stale, since: 0.19.0, only: endpoints that Hermes takes for local}
  HERMES_API_CALL_STALE_TIMEOUT: {layer: nonstream-stale}
  HERMES_STREAM_READ_TIMEOUT: {layer: socket-read, only: streamed chat_completions calls}
  HERMES_API_TIMEOUT: {layer: request-timeout, only: chat_completions and Responses calls}
  HERMES_CODEX_HARD_TIMEOUT_SECONDS: {layer: nonstream-stale, since: 0.19.0, only: hosted Responses calls with a higher limit}
  HERMES_CODEX_TTFB_TIMEOUT_SECONDS: {layer: first-event, since: 0.15.0, only: Responses calls}
  HERMES_CODEX_TTFB_MAX_SECONDS: {since: 0.15.0}
  HERMES_CODEX_TTFB_DISABLE_ABOVE_TOKENS: {since: 0.15.0}
  HERMES_CODEX_TTFB_STRICT: {type: text, since: 0.15.0}
  HERMES_CODEX_EVENT_STALE_TIMEOUT_SECONDS: {layer: event-idle, since: 0.15.0, only: Responses calls}
  HERMES_STREAM_STALE_GIVEUP: {type: integer, since: 0.18.1}
  HERMES_STREAM_RETRIES: {type: integer}
  HERMES_CRON_TIMEOUT: {}
  HERMES_AGENT_TIMEOUT: {}
  HERMES_AGENT_TIMEOUT_WARNING: {}
  DELEGATION_CHILD_TIMEOUT_SECONDS: {until: 0.18.0}
  agent.local_stream_stale_timeout:
    {layer: stream-stale, type: unquoted, since: 0.19.0, only: endpoints that Hermes takes for local}
  agent.run_budget_seconds: {type: positive, since: 0.20.5}
  agent.gateway_timeout: {}
  agent.gateway_timeout_warning: {}
  agent.turn_liveness.timeout_s: {since: 0.21.3}
  agent.turn_liveness.poll_s: {since: 0.21.3}
  agent.api_max_retries: {type: integer}
  agent.auto_recovery_cycles: {type: integer, since: 0.21.5}
  agent.stream_drain_timeout: {since: 0.21.5}
  agent.reasoning_overrides: {type: text, since: 0.19.0}
  delegation.child_timeout_seconds: {}
  model.streaming: {type: text, since: 0.21.3}

# Names that people expect to work, and the ones that do.
misspellings:
  HERMES_STREAM_TIMEOUT: HERMES_STREAM_STALE_TIMEOUT
  HERMES_STALE_TIMEOUT: HERMES_STREAM_STALE_TIMEOUT
  HERMES_TIMEOUT: HERMES_API_TIMEOUT
  HERMES_REQUEST_TIMEOUT: HERMES_API_TIMEOUT
  HERMES_READ_TIMEOUT: HERMES_STREAM_READ_TIMEOUT
  HERMES_GATEWAY_TIMEOUT: HERMES_AGENT_TIMEOUT
  HERMES_RUN_BUDGET: agent.run_budget_seconds
  HERMES_RUN_BUDGET_SECONDS: agent.run_budget_seconds
  agent.max_retries: agent.api_max_retries
  agent.run_budget: agent.run_budget_seconds
  agent.turn_liveness: agent.turn_liveness.timeout_s
  cron.timeout: HERMES_CRON_TIMEOUT
  cron.timeout_seconds: HERMES_CRON_TIMEOUT
  cron.inactivity_timeout: HERMES_CRON_TIMEOUT
  delegation.timeout: delegation.child_timeout_seconds
  delegation.timeout_seconds: delegation.child_timeout_seconds
  gateway.timeout: agent.gateway_timeout
  gateway.timeout_seconds: agent.gateway_timeout

# Real settings of other parts of Hermes, whose names are close enough to pass for a slip.
unrelated:
  - HERMES_CRON_DRAIN_TIMEOUT
  - HERMES_CRON_SCRIPT_TIMEOUT
  - HERMES_NOUS_TIMEOUT_SECONDS
  - HERMES_CODEX_REFRESH_TIMEOUT_SECONDS
  - HERMES_SESSION_STALL_TIMEOUT
  - agent.cron_drain_timeout
  - agent.restart_drain_timeout
  - agent.session_stall_timeout
  - agent.gateway_turn_lease_timeout
