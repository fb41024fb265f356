model:
  default: x
  provider: custom:lab
providers:
  lab:
    base_url: http://10.0.0.5/v1
    api_key: ***
    stale_timeout_seconds: 900
