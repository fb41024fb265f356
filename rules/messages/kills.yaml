# Hermes's watchdogs and supervisors, and interrupts.
messages:
  - id: stream-stale.kill
    event: kill
    marker: "stale"
    pattern: '(?:Bedrock s|S)tream stale for {seconds}s'
    set: {killer: stream-stale, streaming: true}
    fields: [threshold, model, context]
    shows: "Stream stale for {seconds}s[ (threshold {threshold}s)][ model={model}][ context=~{tokens}]"
    example: "Stream stale for 180s (threshold 180s) — no chunks received. model=acme-1 context=~20,874 tokens. Killing connection."
  - id: nonstream-stale.kill
    event: kill
    marker: "API call"
    pattern: '(?:Inline n|N)on-streaming API call stale for {seconds}s'
    set: {killer: nonstream-stale, streaming: false}
    fields: [threshold, model, context]
    shows: "Non-streaming API call stale for {seconds}s[ (threshold {threshold}s)][ model={model}][ context=~{tokens}]"
    example: "Non-streaming API call stale for 90s (threshold 90s). model=acme-1 context=~9,863 tokens. Killing connection."
  - id: first-event.kill
    event: kill
    marker: " stream "
    pattern: 'Codex stream produced no (?:bytes|parsed stream event) within TTFB cutoff \({seconds}s \S+ {threshold}s'
    set: {killer: first-event, api_mode: codex_responses}
    fields: [model]
    shows: "Codex stream produced no event within TTFB cutoff ({seconds}s > {threshold}s)[ model={model}]"
    example: "Codex stream produced no bytes within TTFB cutoff (120s > 120s, model=gpt-5.5). Backend accepted the connection"
  - id: event-idle.kill
    event: kill
    marker: " stream "
    pattern: 'Codex stream produced no SSE events for {seconds}s'
    set: {killer: event-idle, api_mode: codex_responses}
    fields: [threshold, model, context]
    shows: "Codex stream produced no SSE events for {seconds}s[ (threshold {threshold}s)][ model={model}][ context=~{tokens}]"
    example: "Codex stream produced no SSE events for 12s after first byte (threshold 12s, model=gpt-5.5, context=~1,540 tokens)."
  - id: first-progress.kill
    event: kill
    marker: " stream "
    pattern: 'Codex stream produced lifecycle events but no substantive model progress for {seconds}s'
    set: {killer: first-progress, api_mode: codex_responses}
    fields: [threshold, model, context]
    shows: "Codex stream made no model progress for {seconds}s[ (threshold {threshold}s)][ model={model}][ context=~{tokens}]"
    example: "Codex stream produced lifecycle events but no substantive model progress for 300s (threshold 300s, model=gpt-5.5, context=~11,559 tokens)."
  - id: kill.abort
    event: abort
    marker: "_kill"
    pattern: '\w+ client (?:aborted|closed) \((?<error>\w+_kill)'
    fields: [closed, provider, base_url, model]
    shows: "client aborted ({cause})[ tcp_force_closed={closed}]"
    example: "OpenAI client aborted (stale_stream_kill, shared=False, tcp_force_closed=1) thread=MainThread:14 provider=custom model=acme-1"

  - id: nonstream-stale.status
    event: kill
    status: true
    marker: "from provider"
    pattern: 'No response from provider for {seconds}s \(non-streaming'
    set: {killer: nonstream-stale, streaming: false}
    fields: [model]
    shows: "No response from provider for {seconds}s (non-streaming[, model: {model}])"
    example: "⚠️ No response from provider for 90s (non-streaming, model: acme-1). Aborting call."
  - id: stream-stale.status
    event: kill
    status: true
    marker: "from provider"
    pattern: 'No response from provider for {seconds}s'
    set: {killer: stream-stale, streaming: true}
    fields: [model, context]
    shows: "No response from provider for {seconds}s[ model: {model}][ context: ~{tokens}]"
    example: "⚠️ No response from provider for 180s (model: acme-1, context: ~7,904 tokens). Reconnecting..."
  - id: stream-stale.bedrock-status
    event: kill
    status: true
    marker: "from Bedrock"
    pattern: 'No events from Bedrock for {seconds}s'
    set: {killer: stream-stale, streaming: true}
    fields: [model]
    shows: "No events from Bedrock for {seconds}s[ model: {model}]"
    example: "⚠️ No events from Bedrock for 180s (model: acme-1). Aborting..."
  - id: stream-stale.spinner
    event: echo
    status: true
    marker: "from provider"
    pattern: 'no output from provider for {seconds}s'
    set: {killer: stream-stale}
    shows: "no output from provider for {seconds}s"
    example: "⚠ no output from provider for 180s — reconnecting..."
  - id: first-event.status
    event: kill
    status: true
    marker: "from provider"
    pattern: 'No first (?:byte|stream event) from provider in {seconds}s'
    set: {killer: first-event, api_mode: codex_responses}
    fields: [model]
    shows: "No first event from provider in {seconds}s[ model: {model}]"
    example: "⚠️ No first byte from provider in 120s (codex stream, model: gpt-5.5). Reconnecting."
  - id: event-idle.status
    event: kill
    status: true
    marker: " stream "
    pattern: 'Codex stream sent no events for {seconds}s'
    set: {killer: event-idle, api_mode: codex_responses}
    fields: [model]
    shows: "Codex stream sent no events for {seconds}s[ model: {model}]"
    example: "⚠️ Codex stream sent no events for 12s after first byte (model: gpt-5.5). Reconnecting."
  - id: first-progress.status
    event: kill
    status: true
    marker: " stream "
    pattern: 'Codex stream opened but made no model progress for {seconds}s'
    set: {killer: first-progress, api_mode: codex_responses}
    fields: [model]
    shows: "Codex stream opened but made no model progress for {seconds}s[ model: {model}]"
    example: "⚠️ Codex stream opened but made no model progress for 300s (model: gpt-5.5). Reconnecting."

  - id: cron.inactivity
    event: supervisor
    marker: "ob '"
    pattern: '(?:Job ''.*'' failed: |Cron (?:job )?''.*'' failed: *)?(?:TimeoutError: )?(?:Cron j|J)ob ''{job_name}'' idle for {seconds}s \((?:inactivity )?limit {threshold}s'
    set: {killer: cron-inactivity, platform: cron}
    fields: [activity, iteration, tool]
    shows: "Job idle for {seconds}s (inactivity limit {threshold}s)[ last activity: {cause}][ iteration={number}]"
    example: "Job 'digest' idle for 604s (inactivity limit 600s) | last_activity=waiting for non-streaming API response | iteration=2/90 | tool=none"
  - id: cron.inactivity-chat
    event: supervisor
    status: true
    marker: "Cron '"
    pattern: 'Cron ''{job_name}'' failed: (?:the job (?:itself )?stalled|(?:TimeoutError: )?Cron job .* idle for {seconds}s \(limit {threshold}s)'
    set: {killer: cron-inactivity, platform: cron}
    fields: [activity]
    shows: "Cron job failed: the job stalled[ for {seconds}s]"
    example: "⚠️ Cron 'digest' failed: the job stalled — it stopped doing anything for too long and was cut off."
  - id: gateway.inactivity
    event: supervisor
    marker: "Agent i"
    pattern: 'Agent idle for {seconds}s \(timeout {threshold}s\)(?: in session agent:\w+:{platform})?'
    set: {killer: gateway-inactivity}
    fields: [activity, iteration, tool]
    shows: "Agent idle for {seconds}s (timeout {threshold}s)[ last activity: {cause}][ tool={tool}]"
    example: "Agent idle for 903s (timeout 900s) in session agent:main:telegram:dm:1 | last_activity=executing tool: export | iteration=1/90 | tool=export"
  - id: gateway.inactivity-chat
    event: supervisor
    status: true
    marker: "Agent i"
    pattern: 'Agent inactive for {minutes} min(?:.*stuck on tool `{tool})?'
    set: {killer: gateway-inactivity}
    shows: "Agent inactive for {seconds}s[ tool={tool}]"
    example: "⏱️ Agent inactive for 30 min — no tool calls or API responses."
  - id: liveness.fired
    event: supervisor
    marker: "no progress"
    pattern: 'Turn liveness watchdog (?:fired|aborted turn) for session {session}: no progress for {seconds}s'
    set: {killer: turn-liveness}
    fields: [activity]
    shows: "Turn liveness watchdog: no progress for {seconds}s[ last activity: {cause}]"
    example: "Turn liveness watchdog fired for session 20270102_020500_a1b2c3: no progress for 606.2s (last activity: 'starting API call #1')."
  - id: liveness.status
    event: supervisor
    status: true
    marker: "no progress"
    pattern: 'Turn made no progress for {seconds}s'
    set: {killer: turn-liveness}
    shows: "Turn made no progress for {seconds}s"
    example: "Turn made no progress for 606s; aborting to release the session."
  - id: subagent.timeout
    event: supervisor
    marker: "Subagent "
    pattern: 'Subagent (?:{index} )?timed out after {threshold}s'
    set: {killer: subagent-timeout}
    shows: "Subagent timed out after {threshold}s"
    example: "Subagent 0 timed out after 120.0s"
  - id: subagent.abandoned
    event: supervisor
    marker: "Subagent "
    pattern: 'Subagent {index} appears stale .*abandoning its wait'
    set: {killer: subagent-timeout, reason: stalled}
    shows: "Subagent appears stale: abandoning its wait"
    example: "Subagent 0 appears stale (no progress for 15 heartbeat cycles, tool=<none>) — abandoning its wait"
  - id: subagent.async-stall
    event: supervisor
    marker: "no progress"
    pattern: 'Async delegation \S+ made no progress for {threshold}s'
    set: {killer: subagent-timeout, reason: stalled}
    shows: "Async delegation made no progress for {threshold}s"
    example: "Async delegation deleg_1 made no progress for 450s (in_tool=False) — interrupting; grace window 120s"

  - id: interrupt.review
    event: interrupt
    marker: "rrupt_abort"
    pattern: '\w+ client (?:aborted|closed) \(\w*interrupt_abort.* thread=bg-review'
    set: {cause: review}
    shows: "client aborted (interrupt_abort) thread=bg-review"
    example: "OpenAI client aborted (stream_interrupt_abort, shared=False, tcp_force_closed=1) thread=bg-review:14 provider=custom"
  - id: interrupt.abort
    event: interrupt
    marker: "rrupt_abort"
    pattern: '\w+ client (?:aborted|closed) \(\w*interrupt_abort'
    fields: [provider, base_url, model]
    shows: "client aborted (interrupt_abort)[ model={model}]"
    example: "OpenAI client aborted (stream_interrupt_abort, shared=False, tcp_force_closed=1) thread=MainThread:14 provider=custom model=acme-1"
  - id: interrupt.counted
    event: interrupt
    marker: "rrupt"
    pattern: 'Interrupted provider wait counted as stale after {seconds}s'
    shows: "Interrupted provider wait counted as stale after {seconds}s"
    example: "Interrupted provider wait counted as stale after 46s with no output; consecutive stale attempts=1."
  - id: interrupt.exiting
    event: interrupt
    marker: "API call"
    pattern: 'Interpreter is shutting down \S+ abandoning turn during API call'
    set: {killer: process-exit, cause: exiting, reason: turn-ended}
    shows: "Interpreter is shutting down: abandoning turn"
    example: "Interpreter is shutting down — abandoning turn during API call #2 (Connection error.)"
  - id: interrupt.status
    event: interrupt
    status: true
    marker: "rrupt"
    pattern: 'Interrupted during API call'
    shows: "Interrupted during API call."
    example: "⚡ Interrupted during API call."
  - id: interrupt.final
    event: interrupt
    status: true
    marker: "Operation int"
    pattern: 'Operation interrupted: waiting for model response(?: \({seconds}s)?'
    shows: "Operation interrupted: waiting for model response[ ({seconds}s elapsed)]"
    example: "Operation interrupted: waiting for model response (5.3s elapsed)."
  - id: interrupt.requested
    event: stop_request
    marker: "rrupt"
    pattern: 'Interrupt requested \(\w+\): {error}'
    shows: "Interrupt requested[: {cause}]"
    example: "Interrupt requested (hard): explicit stop requested"
  - id: interrupt.claim-lost
    event: stop_request
    marker: "ob '"
    pattern: 'Job ''{job}'': fire.claim .*interrupting'
    set: {cause: claim-lost}
    shows: "Job: fire claim lost; interrupting the run"
    example: "Job '39f804defd97': fire claim ownership lost; interrupting stale run"
  - id: interrupt.drain
    event: stop_request
    marker: "Gateway"
    pattern: 'Gateway drain timed out after'
    set: {cause: shutdown, killer: process-exit}
    shows: "Gateway drain timed out; interrupting remaining work"
    example: "Gateway drain timed out after 60.0s with 1 active agent(s); interrupting remaining work."
