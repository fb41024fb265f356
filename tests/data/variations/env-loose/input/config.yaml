model:
  default: llama-3.3-70b-instruct
  provider: openrouter
  base_url: https://openrouter.ai/api/v1
