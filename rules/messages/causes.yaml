# What an error text means. The first pattern found in "<error type>: <text>" wins. The text itself is never shown:
# a report names the cause. `client-timer` and `transport` become a killer once the attempt's age and limits are known.
causes:
  - id: breaker
    killer: breaker
    pattern: 'Provider has been unresponsive(?:[^0-9]{1,40}{number})?'
    says: Hermes refused the call
    example: "RuntimeError: Provider has been unresponsive (no response received) for 5 consecutive stale attempts"
  - id: nonstream-stale
    killer: nonstream-stale
    pattern: 'stale_call_kill|Non-streaming API call timed out(?: after {seconds}s)?(?:[^(]*\(threshold: {threshold}s)?'
    says: the non-streaming detector fired
    example: "TimeoutError: Non-streaming API call timed out after 90s with no response (threshold: 90s)"
  - id: first-event
    killer: first-event
    pattern: 'codex_ttfb_kill|Codex stream produced no (?:bytes|parsed stream event) within {seconds}s(?: \(TTFB threshold: {threshold}s)?'
    says: the first-event watchdog fired
    example: "TimeoutError: Codex stream produced no bytes within 120s (TTFB threshold: 120s)"
  - id: event-idle
    killer: event-idle
    pattern: 'codex_stream_idle_kill|Codex stream produced no SSE events for {seconds}s(?:[^(]*\(threshold: {threshold}s)?'
    says: the event-idle watchdog fired
    example: "TimeoutError: Codex stream produced no SSE events for 12s after first byte (threshold: 12s)"
  - id: first-progress
    killer: first-progress
    pattern: 'codex_progress_kill|Codex stream produced no substantive model progress for {seconds}s(?: \(progress threshold: {threshold}s)?'
    says: the first-progress watchdog fired
    example: "TimeoutError: Codex stream produced no substantive model progress for 300s (progress threshold: 300s)"
  - id: stream-stale
    killer: stream-stale
    pattern: 'stale_stream_kill|Bedrock stream produced no events for {seconds}s(?: \(threshold {threshold}s)?'
    says: the stream detector fired
    example: "TimeoutError: Bedrock stream produced no events for 180s (threshold 180s)"

  # Who asked for an interrupt, and what a supervisor last saw.
  - {id: review, pattern: '^: background.review', says: Hermes cancelled its own background review, example: ": background_review_superseded"}
  - {id: cron-inactivity, killer: cron-inactivity, pattern: '^: cron.inactivity', says: cron inactivity, example: ": cron_inactivity_watchdog"}
  - {id: turn-liveness, killer: turn-liveness, pattern: '^: turn.liveness', says: turn liveness, example: ": turn liveness watchdog"}
  - {id: shutdown, killer: process-exit, pattern: '^: gateway.(?:shutdown|restart)', says: the gateway shut down, example: ": gateway_shutdown"}
  - {id: lease-lost, pattern: '^: session.turn.lease', says: the turn lost its session lease, example: ": session_turn_lease_lost"}
  - {id: claim-lost, pattern: 'lost its durable fire claim|^: cron.fire.claim', says: the cron run lost its claim, example: ": Cron job 'x' lost its durable fire claim ownership"}
  - {id: in-tool, pattern: '^: (?:executing (?:tool|[0-9]+ tools)|concurrent tools|terminal command|delegate_task|waiting for user)', says: running a tool, example: ": executing tool: terminal"}
  - id: in-call
    pattern: '^: (?:waiting for (?:non-streaming|provider|stream|first stream)|receiving stream|starting API call(?: #{number})?|stale |stream retry|codex stream)'
    says: waiting for the model
    example: ": waiting for non-streaming API response"
  - {id: user-stop, killer: user, pattern: '^InterruptedError|Agent interrupted (?:during|before)', says: an interrupt, example: "InterruptedError: Agent interrupted during API call"}

  # The provider answered.
  - id: context-size
    killer: provider
    pattern: '(?i)maximum context length|context[ _](?:length|window|size)[ _\w]{0,12}exceed|exceeds? (?:the )?(?:\w+ ){0,2}context|prompt is too long|(?:request|payload) too large|(?:HTTP|code:) 413'
    says: the request was too large for the model
    example: "BadRequestError: HTTP 400: This model's maximum context length is 32768 tokens."
  - id: key
    killer: provider
    pattern: '^(?:Authentication|PermissionDenied)Error|(?:AccessDenied|ExpiredToken|UnrecognizedClient)Exception|(?:HTTP|code:) 40[13]\b'
    says: the provider rejected the key
    example: "AuthenticationError: HTTP 401: Incorrect API key provided"
  - id: quota
    killer: provider
    pattern: '(?i)(?:HTTP|code:) 402\b|insufficient[ _](?:quota|credits|balance)|usage[ _]limit|exceeded your (?:current )?quota|credit balance'
    says: the quota or credit is used up
    example: "APIStatusError: HTTP 402: Insufficient credits"
  - id: rate-limit
    killer: provider
    pattern: '^RateLimitError|ThrottlingException|(?:HTTP|code:) 429\b'
    says: the provider's rate limit was reached
    example: "RateLimitError: HTTP 429: Rate limit exceeded"
  - id: not-found
    killer: provider
    pattern: '^NotFoundError|(?:HTTP|code:) 404\b|model_not_found'
    says: the provider does not know the model or the path
    example: "NotFoundError: HTTP 404: no such model"
  - id: gateway-timeout
    killer: provider
    pattern: '(?:HTTP |code: |\[)(?:408|504|524)\b'
    says: the provider's own gateway gave up
    example: "InternalServerError: HTTP 504: Gateway Timeout"
  - id: server-error
    killer: provider
    pattern: '^(?:InternalServer|Overloaded|ServiceUnavailable)Error|(?:HTTP |code: |\[)5[0-9]{2}\b|overloaded_error|(?:InternalServer|ServiceUnavailable|Model(?:Timeout|NotReady|Error|StreamError))Exception'
    says: the provider had a server error
    example: "InternalServerError: HTTP 503: Loading model"
  - id: bad-request
    killer: provider
    pattern: 'ValidationException|^(?:BadRequest|UnprocessableEntity|APIStatus)Error|(?:HTTP |code: |\[)4[0-9]{2}\b'
    says: the provider rejected the request
    example: "BadRequestError: HTTP 400: unknown parameter"

  # The connection failed.
  - id: unreachable
    killer: network
    pattern: '^(?:ConnectError|ConnectTimeout|PoolTimeout|ProxyError|EndpointConnectionError)|Connection refused|Name or service not known|name resolution|getaddrinfo|nodename nor servname|CERTIFICATE_VERIFY|No route to host|Network is unreachable|All connection attempts failed|WinError 1006[01]|handshake operation timed out'
    says: the provider could not be reached
    example: "ConnectError: [Errno 111] Connection refused"
  - id: read-timeout
    killer: client-timer
    pattern: '^(?:Read|Write)Timeout|^[\w.]*: (?:The read operation )?timed out\b|Read timeout on endpoint'
    says: a read timed out
    example: "ReadTimeout: The read operation timed out"
  - id: request-timed-out
    killer: client-timer
    pattern: '^APITimeoutError|Request timed out'
    says: the request timed out before any answer
    example: "APITimeoutError: Request timed out."
  - id: empty-stream
    killer: upstream
    pattern: 'returned an empty stream|Stream ended with no stop_reason|^EmptyStreamError|did not emit a terminal response'
    says: the stream ended with no answer
    example: "RuntimeError: Provider returned an empty stream with no finish_reason"
  - id: connection-cut
    killer: upstream
    pattern: '(?i)^(?:RemoteProtocol|Read|Write|BrokenPipe|ConnectionReset|ConnectionClosed|SSL\w*)Error|peer closed|Broken pipe|Connection (?:reset|aborted|lost|closed)|Server disconnected|WinError 100(?:38|5[34])|incomplete chunked|upstream idle|was superseded|Bad file descriptor|EOF occurred|UNEXPECTED_EOF'
    says: the connection was closed
    example: "RemoteProtocolError: peer closed connection without sending complete message body"
  - id: connection-error
    killer: transport
    pattern: '^APIConnectionError|Connection error\.|can''t reach the model provider'
    says: a connection error
    example: "APIConnectionError: Connection error."
  - id: timeout
    pattern: '(?i)timed out|[0-9]s (?:total timeout|hard ceiling)|no-progress timeout|stalled: no new output|skipping same-provider retry'
    says: a timeout
    example: ": Codex auxiliary Responses stream exceeded 30.0s total timeout"
  - {id: api-error, killer: provider, pattern: '^\w*APIError', says: the provider sent an error, example: "APIError: upstream failure"}

  # Set by a message rather than found in a text.
  - {id: clean-eof, says: the stream was closed before its end}
  - {id: invalid-response, says: the provider sent an unusable response}
  - {id: empty-response, says: the model answered with nothing}
  - {id: exiting, says: the process was exiting}
