# The least silence that Hermes allows a reasoning model, in seconds, under the release that brought it.
# A name matches the start of a model's name, after its last "/"; the longest match wins.
floors:
  0.18.0:
    claude-opus-4: 240
    claude-sonnet-4.5: 180
    claude-sonnet-4.6: 180
    deepseek-r1: 600
    deepseek-reasoner: 600
    grok-4-fast-non-reasoning: 180
    grok-4-fast-reasoning: 300
    grok-4.20-reasoning: 300
    nemotron-3-nano: 300
    nemotron-3-super: 600
    nemotron-3-ultra: 600
    o1: 600
    o1-mini: 600
    o1-preview: 600
    o1-pro: 600
    o3: 600
    o3-mini: 300
    o3-pro: 600
    o4-mini: 300
    qwen3: 180
    qwq-32b: 300
  0.19.0:
    claude-sonnet-5: 180
    deepseek-v4-flash: 600
    deepseek-v4-pro: 600
    grok-4.5: 300
  0.20.0:
    claude-fable: 600
    claude-opus-5: 240
  0.20.5:
    grok-4.6: 300
    nemotron-3.5-lightning: 300
    ox-alpha: 300
    x-preview-f-free: 300
  0.21.0:
    inkling: 300
  0.21.3:
    deepseek-flash: 600
    deepseek-v4.1-flash: 600
  0.21.5:
    gpt-5.6: 600
    gpt-6: 600
  0.22.2:
    gemini-4: 600
    minimax-m2: 300
    nemotron-3.5-super-vl: 600

# Patterns for the start of a name, in lower case and with dashes for dots and colons.
# Every model with a floor in some release counts as a reasoning model too.
reasoning_models: ['gpt-([5-9]|[1-9]\d(?<!35))(-|$)', 'grok-[\d-]+-reasoning']
# Models that think only when asked to, so that the name alone says little.
hybrid_models: [glm, kimi, mimo]
