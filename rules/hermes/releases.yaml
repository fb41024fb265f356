# What each Hermes release changed. The first entry gives every value; each later one, only what differs.
# killtrace/timeouts/schema.py describes the fields. Tiers map "more than this many tokens" to seconds.
releases:
  0.13.0:
    config_version: 23
    schema_version: 11

    rejects_duplicate_keys: false
    wide_yaml_scalars: false
    env_prefix_references: false
    managed_files: false
    keeps_good_backup: false
    crashing_variables:
      - HERMES_API_CALL_STALE_TIMEOUT
      - HERMES_API_TIMEOUT
      - HERMES_STREAM_READ_TIMEOUT
      - HERMES_STREAM_RETRIES
      - HERMES_STREAM_STALE_TIMEOUT

    local_suffixes: [.docker.internal, .containers.internal, .lima.internal]
    local_hosts: localhost
    custom_aliases: [local, ollama, vllm, llamacpp, llama.cpp, llama-cpp]
    delegation_keeps_name: false
    custom_responses_needs_url: false
    cron_model_keys: false
    nvidia_adds_prefix: false
    deepseek_names:
      'deepseek-(chat|reasoner|v\d+([-.].+)?)': '\g<0>'
      '.*(reasoner|r1|think|reasoning|cot).*': deepseek-reasoner
      '.*': deepseek-chat

    inline: {}
    inline_streams: false
    inline_watched: false
    floor_separators: "-._"

    stream_stale_s: 180
    stream_tiers: {50000: 240, 100000: 300}
    stream_reads_key: false
    stream_key_is_final: false
    stream_budget_cap: false
    bedrock_stream_stale: false
    local_stream_stale_s: null

    nonstream_stale_s: 300
    nonstream_tiers: {50000: 450, 100000: 600}
    responses_context_counted: false
    responses_floor_tiers: {}
    responses_hard_cap_s: null
    responses_hosted: codex
    effort_floors: {}
    long_decode_models: []
    long_decode_factors: {}
    budget_cap_share: 0.5
    budget_cap_least_s: 60

    request_timeout_s: 1800
    anthropic_timeout_s: 900
    responses_sdk_timeout_s: 600
    responses_reads_variable: false
    socket_read_s: 120
    socket_read_follows_stale: false
    connect_s: {chat_completions: 30, anthropic_messages: 10}
    connect_key_cap_s: null

    first_event_s: null
    first_event_large_tokens: 25000
    first_event_large_disarms: true
    first_event_ceiling_s: 0
    first_event_local_allowance: false
    event_idle_s: 12
    event_idle_tiers: {10000: 60, 50000: 120, 100000: 180}
    first_progress_s: null
    first_progress_above_tokens: 10000

    breaker: null
    stream_retries: 2
    calls_per_step: 3
    pinned_routes_fall_back: true
    calls_before_fallback: null
    backoff_s: [2, 4, 8, 16, 32, 60]
    no_client_rebuild: [openrouter, nous]
    recovery_cycles: 0
    recovery_waits_s: [15, 30, 60]

    cron_inactivity_s: 600
    gateway_inactivity_s: 1800
    subagent_s: 600
    subagent_least_s: 30
    subagent_counts_total: true
    subagent_stall_s: null
    subagent_tool_stall_s: null
    turn_liveness_s: null
  0.14.0: {}
  0.15.0:
    config_version: 24
    schema_version: 13
    delegation_keeps_name: true
    stream_reads_key: true
    nonstream_stale_s: 90
    nonstream_tiers: {50000: 150, 100000: 240}
    responses_context_counted: true
    responses_floor_tiers: {25000: 600, 50000: 900, 100000: 1200}
    responses_reads_variable: true
    connect_key_cap_s: 60
    first_event_s: 12
    first_event_ceiling_s: 20
  0.15.1: {}
  0.15.2: {}
  0.16.0:
    config_version: 27
    schema_version: 14
    local_hosts: '[^.]+'
    first_event_s: 120
    first_event_ceiling_s: 120
  0.17.0:
    config_version: 30
    schema_version: 16
    managed_files: true
    socket_read_follows_stale: true
    subagent_s: 0
  0.18.0:
    config_version: 32
    schema_version: 17
    crashing_variables: [HERMES_API_CALL_STALE_TIMEOUT]
    custom_responses_needs_url: true
    calls_before_fallback: 2
  0.18.1:
    config_version: 33
    schema_version: 19
    responses_floor_tiers: {10000: 600, 50000: 900, 100000: 1200}
    responses_sdk_timeout_s: null
    first_event_large_tokens: 10000
    breaker: 5
  0.18.2: {}
  0.19.0:
    schema_version: 22
    inline: {cron: [chat_completions]}
    bedrock_stream_stale: true
    local_stream_stale_s: 900
    responses_hard_cap_s: 1500
    first_event_large_disarms: false
  0.20.0:
    schema_version: 25
    env_prefix_references: true
    inline: {cron: [chat_completions], subagent: [chat_completions]}
    deepseek_names:
      'deepseek-v\d+([-.].+)?': '\g<0>'
      '.*': deepseek-v4-flash
  0.20.5:
    config_version: 38
    schema_version: 26
    inline_watched: true
  0.21.0:
    config_version: 39
    floor_separators: "-._:"
  0.21.3:
    config_version: 44
    schema_version: 30
    local_hosts: '[^.:]+|.*\.local'
    deepseek_names:
      deepseek-(chat|reasoner): deepseek-flash
    keeps_good_backup: true
    inline_streams: true
    turn_liveness_s: 600
  0.21.5:
    config_version: 46
    custom_aliases: [local, ollama, vllm, llamacpp, llama.cpp, llama-cpp, openai]
    cron_model_keys: true
    nvidia_adds_prefix: true
    stream_key_is_final: true
    effort_floors: {high: 300, xhigh: 300, max: 300, ultra: 300}
    first_event_ceiling_s: 0
    first_event_local_allowance: true
    recovery_cycles: 5
    subagent_counts_total: false
    subagent_stall_s: 450
    subagent_tool_stall_s: 1200
  0.22.2:
    config_version: 50
    schema_version: 31
    rejects_duplicate_keys: true
    wide_yaml_scalars: true
    inline: {cron: [chat_completions, codex_responses], subagent: [chat_completions]}
    stream_budget_cap: true
    responses_hosted: remote
    long_decode_models: [gemini-4]
    long_decode_factors: {xhigh: 8, max: 32, ultra: 32}
    first_progress_s: 300
    pinned_routes_fall_back: false
