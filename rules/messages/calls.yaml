# The life of a turn and its calls.
# Here and in the other files, a marker that begins mid-word does so for speed: its first four characters are rare.
messages:
  - id: turn.start
    event: turn_start
    marker: " turn: "
    pattern: 'conversation turn: session={named_session} model={model} provider=(?:{provider})? platform={platform}(?: history=[0-9]+ msg=.(?<reason>Review) the conversation above)?'
    fields: [review]
    shows: "conversation turn: model={model}[ provider={provider}] platform={platform}"
    example: "conversation turn: session=20270102_020500_a1b2c3 model=acme-1 provider=openrouter platform=cli history=0 msg='hi'"
  - id: turn.start-cut
    event: turn_start
    marker: " turn: "
    pattern: 'conversation turn:'
    fields: [session, model, provider]
    shows: "conversation turn:[ model={model}]"
    example: "conversation turn: ... model=acme-1 ..."
  - id: turn.end-interrupted
    event: interrupt
    marker: "Turn ended"
    pattern: 'Turn ended(?: with pending .*? Turn ended)?: reason=interrupted_during_api_call(?:\({error}\))?'
    set: {reason: turn-ended}
    fields: [model]
    shows: "Turn ended: reason=interrupted_during_api_call[ ({cause})]"
    example: "Turn ended: reason=interrupted_during_api_call model=acme-1 api_calls=2/90"
  - id: turn.end
    event: turn_end
    marker: "Turn ended"
    pattern: 'Turn ended(?: with pending .*? Turn ended)?: reason={reason}'
    shows: "Turn ended: reason={reason}"
    example: "Turn ended: reason=text_response(finish_reason=stop) model=acme-1 api_calls=2/90"
  - id: turn.crash
    event: turn_end
    marker: "n raised"
    pattern: 'run_conversation raised'
    set: {reason: crashed}
    shows: "run_conversation raised"
    example: "run_conversation raised: [Errno 13] Permission denied"
  - id: turn.gateway-crash
    event: turn_end
    marker: "Agent e"
    pattern: 'Agent error in session agent:\w+:{platform}'
    set: {reason: crashed}
    shows: "Agent error in session"
    example: "Agent error in session agent:main:telegram:dm:1"
  - id: turn.finished
    event: turn_end
    marker: " turn fin"
    pattern: 'tui turn finished: .*?agent_session_id={session} status={reason}'
    shows: "tui turn finished: status={reason}"
    example: "tui turn finished: ui_session=1 session_key=k agent_session_id=20270102_020500_a1b2c3 status=error error_retained=False"
  - id: turn.answered
    event: turn_end
    marker: "dy: platform"
    pattern: 'response ready: platform={platform} .*?time={seconds}s'
    set: {reason: answered}
    shows: "response ready: platform={platform} time={seconds}s"
    example: "response ready: platform=telegram chat=1 time=9.0s api_calls=2 response=402 chars"

  - id: call.ok
    event: call_ok
    marker: "API call"
    pattern: 'API call #{number}: model={model} provider=(?:{provider})? in=(?:{tokens}|\?) out=[^ ]+ total=[^ ]+ latency={seconds}s'
    shows: "API call #{number}: model={model}[ in={tokens}] latency={seconds}s"
    example: "API call #2: model=acme-1 provider=openrouter in=9510 out=388 total=9898 latency=29.6s"
  - id: call.ok-cut
    event: call_ok
    marker: "API call"
    pattern: 'API call #{number}:(?:.*latency={seconds}s)?'
    fields: [model, provider]
    shows: "API call #{number}:[ model={model}][ latency={seconds}s]"
    example: "API call #2: model=acme-1 ... latency=29.6s"
  - id: call.ok-status
    event: call_ok
    status: true
    marker: "API call"
    pattern: 'API call completed in {seconds}s'
    shows: "API call completed in {seconds}s"
    example: "⏱️  API call completed in 3.20s"
  # After call.ok, since the rules of one marker are tried in order and that is the commonest line.
  - id: turn.outer-error
    event: turn_end
    marker: "API call"
    pattern: 'Outer loop error in API call'
    set: {reason: crashed}
    shows: "Outer loop error in API call"
    example: "Outer loop error in API call #3"

  - id: request.stream
    event: request
    marker: "client created"
    pattern: '[\w -]{1,40} client created[a-z ]* \((?:chat_completion|anthropic)_stream_request, shared=False\)'
    set: {streaming: true}
    fields: [thread, provider, base_url, model]
    shows: "client created (stream request)[ model={model}]"
    example: "OpenAI client created (chat_completion_stream_request, shared=False) thread=Thread-5 (_call):14 provider=custom base_url=https://llm.example.test/v1 model=acme-1"
  - id: request.responses
    event: request
    marker: "client created"
    pattern: '[\w -]{1,40} client created[a-z ]* \(codex_stream_request, shared=False\)'
    set: {api_mode: codex_responses}
    fields: [thread, provider, base_url, model]
    shows: "client created (Responses request)[ model={model}]"
    example: "OpenAI client created (codex_stream_request, shared=False) thread=Thread-5 (_call):14 provider=openai-codex base_url=https://llm.example.test/v1 model=gpt-5.5"
  - id: request.plain
    event: request
    marker: "client created"
    pattern: '[\w -]{1,40} client created[a-z ]* \(chat_completion_request, shared=False\)'
    set: {streaming: false, api_mode: chat_completions}
    fields: [thread, provider, base_url, model]
    shows: "client created (request, not streamed)[ model={model}]"
    example: "OpenAI client created (chat_completion_request, shared=False) thread=MainThread:14 provider=custom base_url=https://llm.example.test/v1 model=acme-1"
  - id: request.done
    event: request_done
    marker: "request_complete"
    pattern: '\w+ client closed \((?:stream_)?request_complete'
    fields: [thread, model]
    shows: "client closed (request complete)"
    example: "OpenAI client closed (stream_request_complete, shared=False, tcp_force_closed=0) thread=Thread-5 (_call):14 provider=custom model=acme-1"
  - id: request.output
    event: output
    marker: "stream first"
    pattern: 'Codex stream first (?:parsed event|substantive progress)'
    fields: [model]
    shows: "Codex stream: first output"
    example: "Codex stream first parsed event at 1798916299.923 (attempt=1/2, model=gpt-5.5)"
  - id: request.size
    event: context
    marker: "TTFB"
    pattern: '(?:Scaling|Capping|Disabling) [\w-]+ no-\w+ TTFB'
    fields: [context]
    shows: "first-event limit adjusted[ for ~{tokens} tokens]"
    example: "Scaling openai-codex no-byte TTFB watchdog from 120s to 180s for large request (context=~601,786 tokens >= 10000)."

  - id: tool.ok
    event: tool_end
    marker: "completed ("
    pattern: 'tool {tool} completed \({seconds}s'
    shows: "tool {tool} completed ({seconds}s)"
    example: "tool terminal completed (2.20s, 7410 chars)"
  - id: tool.error
    event: tool_end
    marker: "returned error ("
    pattern: 'Tool {tool} returned error \({seconds}s'
    shows: "Tool {tool} returned error ({seconds}s)"
    example: 'Tool terminal returned error (0.03s): {"output": "no such file"}'

  - id: fallback.activated
    event: fallback
    marker: "Fallback activated"
    pattern: 'Fallback activated(?::.* \S+ | after empty responses: now using ){model} (?:\(|on ){provider}'
    shows: "Fallback activated: {model} ({provider})"
    example: "Fallback activated: acme-1 → acme-2 (custom)"
  - id: fallback.status
    event: fallback
    status: true
    marker: "fallback: "
    pattern: '(?:Primary model failed .*fallback:|Model fallback: .* using) {model} via {provider}'
    shows: "switching to fallback: {model} via {provider}"
    example: "🔄 Primary model failed — switching to fallback: acme-2 via custom"
  - id: budget.notice
    event: budget_notice
    marker: "Run budget"
    pattern: 'Run budget wrap-up notice injected \(budget={threshold}s, elapsed={seconds}s'
    shows: "Run budget wrap-up notice injected (budget={threshold}s, elapsed={seconds}s)"
    example: "Run budget wrap-up notice injected (budget=900s, elapsed=800s)"
