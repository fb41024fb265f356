# Failed attempts and retries. What each error text means is in causes.yaml.
messages:
  - id: stream.drop
    event: drop
    marker: "Stream "
    pattern: 'Stream drop[\w -]* on attempt'
    set: {streaming: true}
    fields: [provider, base_url, error_type, error, elapsed, chunks]
    shows: "Stream drop:[ error_type={error_type}][ ({cause})][ chunks={chunks}][ elapsed={seconds}s]"
    example: "Stream drop on attempt 2/3 — retrying. subagent_id=- depth=0 provider=custom base_url=https://llm.example.test/v1 error_type=ReadTimeout error=The read operation timed out chain=x http_status=200 bytes=0 chunks=0 elapsed=46.24s ttfb=-"
  - id: stream.exhausted
    event: stream_error
    marker: "Stream "
    pattern: 'Stream exhausted[\w -]* on attempt'
    set: {streaming: true}
    fields: [provider, base_url, error_type, error, elapsed, chunks]
    shows: "Stream exhausted:[ error_type={error_type}][ ({cause})][ chunks={chunks}][ elapsed={seconds}s]"
    example: "Stream exhausted on attempt 3/3 — retrying. provider=custom error_type=RemoteProtocolError error=peer closed connection chunks=0 elapsed=60.71s"
  - id: stream.failed-before
    event: stream_error
    marker: "Streaming failed"
    pattern: 'Streaming failed before delivery: {error}'
    set: {streaming: true}
    shows: "Streaming failed before delivery[: HTTP {status}][ ({cause})]"
    example: "Streaming failed before delivery: Request timed out."
  - id: stream.failed-after
    event: stream_error
    marker: "Streaming failed"
    pattern: 'Streaming failed after partial delivery, not retrying: ?{error}'
    set: {streaming: true, reason: partial}
    shows: "Streaming failed after partial delivery[ ({cause})]"
    example: "Streaming failed after partial delivery, not retrying: [Errno 32] Broken pipe"
  - id: stream.clean-eof
    event: stream_error
    marker: "no finish_reason"
    pattern: 'Clean EOF, no finish_reason'
    set: {streaming: true, reason: partial, killer: upstream, cause: clean-eof}
    shows: "Clean EOF, no finish_reason"
    example: "Clean EOF, no finish_reason: server ended the stream (no transport exception) after delivering text with no tool calls."
  - id: stream.ended-early
    event: stream_error
    marker: "Stream "
    pattern: 'Stream ended with no finish_reason'
    set: {streaming: true, reason: partial, killer: upstream, cause: clean-eof}
    shows: "Stream ended with no finish_reason"
    example: "Stream ended with no finish_reason after delivering text with no tool calls; treating as a mid-stream drop."
  - id: stream.partial
    event: echo
    marker: " stream "
    pattern: 'Partial stream (?:dropped|delivered|ended)[^:]*: ?{error}'
    set: {streaming: true, reason: partial}
    shows: "Partial stream kept[ ({cause})]"
    example: "Partial stream delivered before error; returning length-truncated stub with 84 chars of recovered content so the loop can continue from where the stream died: peer closed connection"
  - id: stream.late-chunk
    event: output
    marker: "Discarding chunk"
    pattern: 'Discarding chunk from superseded stream attempt'
    set: {reason: late}
    shows: "Discarding chunk from superseded stream attempt"
    example: "Discarding chunk from superseded stream attempt 1 (discarded_chunks=1 discarded_bytes=332)"
  - id: stream.probe-answered
    event: probe
    marker: "Streaming 5xx"
    pattern: 'Streaming 5xx re-issued non-streaming successfully for {provider}/{model}'
    set: {killer: provider, cause: server-error}
    shows: "Streaming 5xx re-issued non-streaming successfully"
    example: "Streaming 5xx re-issued non-streaming successfully for custom/acme-1 (not latched: the 5xx may be transient)."
  - id: stream.probe-failed
    event: probe
    marker: "Non-streaming un"
    pattern: 'Non-streaming unmask probe (?:failed|surfaced)'
    set: {killer: provider, cause: server-error}
    shows: "Non-streaming unmask probe failed"
    example: "Non-streaming unmask probe failed: Connection error."
  - id: error.attempt
    event: error
    marker: "API call"
    pattern: 'API call failed \([^)]*\)(?: |$)'
    fields: [error_type, provider, base_url, model, summary]
    shows: "API call failed:[ error_type={error_type}][ HTTP {status}][ ({cause})][ streak={number}]"
    example: "API call failed (attempt 1/3) error_type=RateLimitError thread=MainThread:14 provider=custom base_url=https://llm.example.test/v1 model=acme-1 summary=HTTP 429: slow down"
  - id: error.invalid-response
    event: error
    marker: "API response"
    pattern: 'Invalid API response \(retry'
    set: {killer: provider, cause: invalid-response}
    shows: "Invalid API response"
    example: "Invalid API response (retry 1/3): response.choices is empty | Provider: custom"
  - id: error.summary
    event: error
    marker: "Failed to get"
    pattern: 'Failed to get summary response: {error}'
    shows: "Failed to get summary response[: HTTP {status}][ ({cause})]"
    example: "Failed to get summary response: Error code: 500 - {'error': 'busy'}"
  - id: error.retry
    event: retry
    marker: "API call"
    pattern: 'Retrying API call in {seconds}s'
    fields: [provider, base_url, model, error]
    shows: "Retrying API call in {seconds}s[ ({cause})]"
    example: "Retrying API call in 2.4s (attempt 1/3) thread=MainThread:14 provider=custom model=acme-1 error=Connection error."
  - id: error.auto-recovery
    event: retry
    marker: "-recovery"
    pattern: 'Provider unavailable .*auto-recovery cycle [0-9/]+, retrying in {seconds}s'
    shows: "auto-recovery, retrying in {seconds}s"
    example: "Provider unavailable (timeout) — auto-recovery cycle 1/5, retrying in 15s thread=MainThread:14"
  - id: error.exhausted
    event: give_up
    marker: "API call"
    pattern: '(?:\[subagent-[0-9]+\] *)?API call failed after [0-9]+ retries[.:] ?{error} \| provider=(?:{provider})? model={model}(?: msgs=[0-9]+ tokens=~{tokens})?'
    set: {reason: exhausted}
    shows: "API call failed after all retries[: HTTP {status}][ ({cause})][ streak={number}]"
    example: "API call failed after 3 retries. Connection error. | provider=custom model=acme-1 msgs=2 tokens=~3,870"
  - id: error.exhausted-cut
    event: give_up
    status: true  # also the text of the final answer
    marker: "API call"
    pattern: '(?:\[subagent-[0-9]+\] *)?API call failed after [0-9]+ retries[.:] ?{error}'
    set: {reason: exhausted}
    shows: "API call failed after all retries[: HTTP {status}][ ({cause})][ streak={number}]"
    example: "API call failed after 3 retries. Connection error."
  - id: error.non-retryable
    event: give_up
    marker: "Non-retryable"
    pattern: '(?:\[subagent-[0-9]+\] *)?Non-retryable client error: {error}'
    shows: "Non-retryable client error[: HTTP {status}][ ({cause})][ streak={number}]"
    example: "Non-retryable client error: Error code: 401 - {'error': 'bad key'}"
  - id: error.invalid-final
    event: give_up
    marker: "API response"
    pattern: 'Invalid API response after [0-9]+ retries'
    set: {killer: provider, cause: invalid-response}
    shows: "Invalid API response after all retries"
    example: "Invalid API response after 3 retries."
  - id: error.too-large
    event: give_up
    marker: "mpress further"
    pattern: '(?:413 payload too large|Context length exceeded).* Cannot compress further'
    set: {killer: provider, cause: context-size}
    shows: "Request too large. Cannot compress further."
    example: "Context length exceeded: 140,000 tokens. Cannot compress further."
  - id: error.no-compaction
    event: give_up
    marker: "Context overflow"
    pattern: 'Context overflow \(\w+\) with auto-compaction disabled'
    set: {killer: provider, cause: context-size}
    shows: "Context overflow with auto-compaction disabled"
    example: "Context overflow (context_overflow) with auto-compaction disabled — not compressing."
  - id: error.empty-final
    event: give_up
    marker: "reasoning) after"
    pattern: 'Empty response \(no content or reasoning\) after [0-9]+ retries'
    set: {killer: provider, cause: empty-response}
    fields: [provider, model]
    shows: "Empty response after all retries[ model={model}]"
    example: "Empty response (no content or reasoning) after 3 retries. No fallback available. model=acme-1 provider=custom"
  - id: error.compression-failed
    event: give_up
    marker: "mpression "
    pattern: '(?:413|Context) compression failed after'
    set: {killer: provider, cause: context-size}
    shows: "Request too large, and compression failed."
    example: "Context compression failed after 3 attempts."

  - id: stream.drop-status
    event: drop
    status: true
    marker: "stream drop"
    pattern: '{provider} stream drop[\w -]* \({error_type}\)(?: after {seconds}s)?'
    set: {streaming: true}
    shows: "stream drop ({error_type})[ after {seconds}s]"
    example: "⚠️ custom stream drop (RemoteProtocolError) after 180.3s — attempt 1/3 dropped, reconnecting"
  - id: error.attempt-status
    event: error
    status: true
    marker: "API call"
    pattern: 'API call failed \([^)]*\): {error_type}(?: \[HTTP {status})?(?:.*? Error: {error})?'
    shows: "API call failed: {error_type}[ HTTP {status}][ ({cause})][ streak={number}]"
    example: "⚠️  API call failed (attempt 1/3): RateLimitError [HTTP 429]"
  - id: error.attempt-short
    event: error
    status: true
    marker: "Attempt "
    pattern: 'Attempt [0-9]+/[0-9]+[a-z, ]* failed: {error}'
    shows: "Attempt failed[: HTTP {status}][ ({cause})][ streak={number}]"
    example: "⚠️  Attempt 1/3 failed: HTTP 429: Rate limit exceeded"
  - id: error.route-status
    event: error_detail
    status: true
    marker: "Provider: "
    pattern: '(?:\w+(?: \[HTTP [0-9]+\])? +)?Provider: {provider} +Model: {model}'
    shows: "Provider: {provider} Model: {model}"
    example: "   🔌 Provider: custom  Model: acme-1"
  - id: error.endpoint-status
    event: error_detail
    status: true
    marker: "Endpoint: "
    pattern: 'Endpoint: {base_url}'
    shows: "Endpoint"
    example: "   🌐 Endpoint: https://llm.example.test/v1"
  - id: error.text-status
    event: error_detail
    status: true
    marker: " Error: "
    pattern: 'Error: {error}'
    shows: "Error[: HTTP {status}][ ({cause})][ streak={number}]"
    example: "   📝 Error: Request timed out."
  - id: error.elapsed-status
    event: error_detail
    status: true
    marker: "Elapsed: "
    pattern: 'Elapsed: {seconds}s'
    set: {reason: total}
    fields: [context]
    shows: "Elapsed: {seconds}s"
    example: "   ⏱️  Elapsed: 120.35s  Context: 2 msgs, ~1,264 tokens"
  - id: error.retry-status
    event: retry
    status: true
    marker: "s (attempt "
    pattern: '(?:Retrying in|[\w .~]{1,60} Waiting) {seconds}s \(attempt'
    shows: "Retrying in {seconds}s"
    example: "⏳ Retrying in 2.6s (attempt 1/3)..."
  - id: error.exhausted-status
    event: give_up
    status: true
    marker: "ed after "
    pattern: '(?:API failed|Rate limited) after [0-9]+ \w+ \S+ {error}'
    shows: "API failed after all retries[: HTTP {status}][ ({cause})][ streak={number}]"
    example: "❌ API failed after 3 retries — [Errno 32] Broken pipe"
  - id: error.non-retryable-status
    event: give_up
    status: true
    marker: "Non-retryable"
    pattern: 'Non-retryable (?:client )?error \(HTTP (?:{status}|None)\)(?:\. Aborting|: {error})'
    shows: "Non-retryable error[: HTTP {status}][ ({cause})][ streak={number}]"
    example: "❌ Non-retryable error (HTTP 401): HTTP 401: bad key"
  - id: error.rejected-status
    event: give_up
    status: true
    marker: "won't help: "
    pattern: '[\w .:-]{1,60} rejected the request and retrying won''t help: {error}'
    shows: "Request rejected[: HTTP {status}][ ({cause})][ streak={number}]"
    example: "❌ custom rejected the request and retrying won't help: HTTP 401: bad key"
  - id: error.breaker-text
    event: echo
    status: true
    marker: "Provider has been"
    pattern: '(?:\w*Error: |Provider said: )?(?<error>Provider has been unresponsive.{0,200})'
    shows: "Provider has been unresponsive[ for {number} consecutive stale attempts]"
    example: "Provider has been unresponsive (no response received) for 5 consecutive stale attempts — aborting this call"
  - id: error.stale-text
    event: echo
    status: true
    marker: "API call"
    pattern: '(?:\w*Error: |Provider said: )?(?<error>Non-streaming API call timed out.{0,200})'
    shows: "Non-streaming API call timed out[ after {seconds}s][ (threshold: {threshold}s)]"
    example: "Non-streaming API call timed out after 90s with no response (threshold: 90s)"
