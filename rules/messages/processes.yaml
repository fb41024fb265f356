# Cron jobs, side calls and the life of Hermes's processes.
messages:
  - id: cron.start
    event: job_start
    marker: "ob '"
    pattern: 'Running job ''{job_name}'' \(ID: {job}\)'
    shows: "Running job (ID: {job})"
    example: "Running job 'digest' (ID: 6f1eecf637a3)"
  - id: cron.ok
    event: job_end
    marker: "ob '"
    pattern: 'Job ''{job_name}'' completed successfully'
    shows: "Job completed successfully"
    example: "Job 'digest' completed successfully"
  - id: cron.failed
    event: job_end
    marker: "ob '"
    pattern: '(?:Cron j|J)ob ''{job_name}'' failed: ?{error}'
    set: {reason: failed, platform: cron}
    shows: "Job failed[: HTTP {status}][ ({cause})][ streak={number}]"
    example: "Job 'digest' failed: RuntimeError: HTTP 429: slow down"
  - id: cron.failed-chat
    event: job_end
    status: true
    marker: "Cron '"
    pattern: 'Cron ''{job_name}'' failed: ?{error}'
    set: {reason: failed, platform: cron}
    shows: "Cron job failed[: HTTP {status}][ ({cause})][ streak={number}]"
    example: "⚠️ Cron 'digest' failed: HTTP 429: slow down"

  - id: side.compression-start
    event: side_start
    marker: "mpression "
    pattern: 'context compression started: session={session}'
    set: {tool: compression}
    shows: "context compression started"
    example: "context compression started: session=20270102_020500_a1b2c3 messages=213 tokens=~98,410 model=acme-1 focus=None"
  - id: side.compression-done
    event: side_end
    marker: "mpression "
    pattern: 'context compression done: session={session}'
    shows: "context compression done"
    example: "context compression done: session=20270102_030500_d4e5f6 messages=205->8 rough_tokens=~21,170"
  - id: side.compression-timeout
    event: side_error
    marker: "mpression "
    pattern: '(?:Context|Session hygiene|Turn-start preflight|Preflight) compression (?:for session \S+ )?(?:(?:made no progress for|reached its total ceiling after|timed out after) {seconds}s|timed out)'
    set: {tool: compression, cause: timeout}
    shows: "compression timed out[ after {seconds}s]"
    example: "Context compression made no progress for 120.0s (total wait 120.0s, ceiling 600.0s); continuing without compression"
  - id: side.failure
    event: side_error
    marker: ": connection error"
    pattern: 'Auxiliary {tool}(?: \(async\))?: connection error{error}'
    shows: "Auxiliary {tool} failed ({cause})"
    example: "Auxiliary compression: connection error on auto (Request timed out.), trying fallback"
  - id: side.transient-failure
    event: side_error
    marker: ": transient"
    pattern: 'Auxiliary {tool}(?: \(async\))?: transient transport error{error}'
    shows: "Auxiliary {tool} failed ({cause})"
    example: "Auxiliary approval: transient transport error; retrying once on the same provider: Request timed out."
  - id: side.timeout
    event: side_error
    marker: "ut on "
    pattern: 'Auxiliary {tool}(?: \(async\))?: (?:request )?timeout on {error}'
    set: {cause: timeout}
    shows: "Auxiliary {tool} failed ({cause})"
    example: "Auxiliary compression: timeout on the critical path; skipping same-provider retry and falling back"
  - id: side.failure-status
    event: side_error
    status: true
    marker: "Auxiliary "
    pattern: 'Auxiliary {tool}(?: generation)? failed: {error}'
    shows: "Auxiliary {tool} failed ({cause})"
    example: "⚠ Auxiliary title generation failed: Request timed out."
  - id: side.title
    event: side_error
    marker: "Title gen"
    pattern: 'Title generation failed: {error}'
    set: {tool: title_generation}
    shows: "Title generation failed ({cause})"
    example: "Title generation failed: Request timed out."
  - id: side.vision
    event: side_error
    marker: "analyzing image"
    pattern: 'Error analyzing image: {error}'
    set: {tool: vision}
    shows: "Error analyzing image ({cause})"
    example: "Error analyzing image: Request timed out."
  - id: side.summary
    event: side_error
    marker: "Failed to generate"
    pattern: 'Failed to generate context summary: {error}'
    set: {tool: compression}
    shows: "Failed to generate context summary ({cause})"
    example: "Failed to generate context summary: Request timed out.. Further summary attempts paused for 60 seconds."
  - id: side.summary-status
    event: side_error
    status: true
    marker: "summary failed"
    pattern: 'Compression summary failed: {error}'
    set: {tool: compression}
    shows: "Compression summary failed ({cause})"
    example: "⚠ Compression summary failed: Request timed out."

  - id: gateway.start
    event: gateway_start
    marker: "Gateway"
    pattern: 'Starting Hermes Gateway'
    shows: "Starting Hermes Gateway..."
    example: "Starting Hermes Gateway..."
  - id: gateway.stopped
    event: gateway_stop
    marker: "Gateway"
    pattern: 'Gateway stopped'
    shows: "Gateway stopped"
    example: "Gateway stopped (total teardown 1.20s)"
  - id: gateway.forced-exit
    event: gateway_stop
    marker: "watchdog"
    pattern: 'Shutdown watchdog fired after'
    shows: "Shutdown watchdog fired: forcing process exit"
    example: "Shutdown watchdog fired after 60s — forcing process exit (asyncio drain path appears wedged)"
  - id: process.closed
    event: process_exit
    marker: "t_close, shared=True"
    pattern: '\w+ client closed \(agent_close, shared=True[^)]*\) thread=MainThread'
    fields: [provider, model]
    shows: "client closed (agent_close) thread=MainThread"
    example: "OpenAI client closed (agent_close, shared=True, tcp_force_closed=0) thread=MainThread:14 provider=custom model=acme-1"
  - id: session.leases-pruned
    event: leases_pruned
    marker: "stale"
    pattern: 'Pruned {number} stale active session lease'
    shows: "Pruned {number} stale active session lease(s)"
    example: "Pruned 1 stale active session lease(s)"
  - id: version.banner
    event: version
    marker: "Agent v"
    pattern: 'Hermes Agent v(?<reason>[0-9]+\.[0-9]+\.[0-9]+)'
    shows: "Hermes Agent v{reason}"
    example: "╭─ Hermes Agent v0.19.0 (2026.7.20) ─╮"
  - id: version.stated
    event: version
    status: true
    marker: "Hermes v"
    pattern: 'Hermes v(?:ersion[:*\s]+v?)?(?<reason>0\.[0-9]+\.[0-9]+)'
    shows: "Hermes version {reason}"
    example: "Hermes version: 0.19.0"
  - id: version.dump
    event: version
    marker: "rsion: "
    pattern: 'version: +(?<reason>0\.[0-9]+\.[0-9]+)\S* [(\[]'
    shows: "version: {reason}"
    example: "version:          0.13.0 (2026.5.7) [a1b2c3d4]"
  - id: paste.elision
    event: gap
    status: true
    marker: "..."
    pattern: '(?:\[\.\.\.\])?$'
    shows: "lines left out"
    example: "[...]"

  # Lines that speak of timeouts or show the release, but end no call.
  - id: noise.budget
    event: noise
    marker: "Agent budget"
    pattern: 'Agent budget: '
    shows: "Agent budget"
    example: "Agent budget: max_iterations=90 (agent.max_turns from config.yaml, or HERMES_MAX_ITERATIONS from .env, or default 90)"
  - id: noise.socket-shutdown
    event: noise
    marker: "stale"
    pattern: 'Shut down the stale stream'
    shows: "Shut down the stale stream's socket"
    example: "Shut down the stale stream's socket to unblock the reader (attempt superseded; model=acme-1)."
  # Text for the user that names no cause, whatever it suggests. Pasted alone, it gets "cannot tell".
  - id: noise.failure-notice
    event: noise
    status: true
    marker: " attempts"
    pattern: '(?:Connection to provider failed|Could not open a stream to \S+) after [0-9]+ attempts'
    shows: "the stream failed on every attempt"
    example: "❌ Connection to provider failed after 3 attempts. The provider may be experiencing issues"
  - id: noise.chat-notice
    event: noise
    status: true
    marker: "The model provider"
    pattern: 'The model provider (?:failed|didn.t answer) after'
    shows: "the provider failed after retries"
    example: "⚠️ The model provider failed after retries. I kept raw provider details out of chat"
  - id: noise.cut-notice
    event: noise
    status: true
    marker: "Stream "
    pattern: 'Stream interrupted by network error'
    shows: "Stream interrupted by network error"
    example: "⚠️  Stream interrupted by network error (finish_reason='length' on partial-stream-stub)"
  - id: noise.waiting
    event: noise
    status: true
    marker: "response yet"
    pattern: 'waiting on \S+ .* with no response yet'
    shows: "waiting, with no response yet"
    example: "⏳ waiting on acme-1 — 60s with no response yet (provider may be slow or overloaded)"

# A warning from one of these loggers that holds one of these words, and that no message matches, may be a new wording.
unknown:
  loggers: '^(?:run_agent|agent\.(?:chat_completion|conversation_loop|stream|codex|turn_|api_)|cron\.scheduler)'
  words: [stale, timed out, timeout, watchdog]
  except: 'thread stacks|superseded|[Tt]ool|deliver|Script|Codex Responses|claim|lease|join timeout|[Cc]ompress|Stream died'
