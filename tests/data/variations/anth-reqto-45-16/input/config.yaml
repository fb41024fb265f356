model:
  base_url: http://claude.example.test/anthropic
  context_length: 200000
  default: claude-opus-4-6
  provider: anthropic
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
  anthropic:
    request_timeout_seconds: 45
security:
  allow_lazy_installs: false
  tirith_enabled: false
