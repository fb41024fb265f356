name: killtrace
description: "Flight recorder for model calls: times, limits and kills, never their content."
provides_hooks:
  - pre_llm_call
  - pre_api_request
  - post_api_request
  - api_request_error
  - on_session_end
