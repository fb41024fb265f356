model:
  api_key: sk-made-up-key-0000000000
  base_url: http://llm.example.test/v1
  context_length: 200000
  default: mistral-large-2411
  provider: custom
  streaming: false
platform_toolsets:
  cli:
  - file
  - delegation
  - terminal
  cron:
  - file
  - delegation
  - terminal
providers:
  custom:
    request_timeout_seconds: 20
    stale_timeout_seconds: 600
security:
  allow_lazy_installs: false
  tirith_enabled: false
