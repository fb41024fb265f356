# Hermes's built-in providers, by runtime id. killtrace/timeouts/schema.py describes the fields.
providers:
  actual:
    base_url: https://api.actual.inc/v1
    base_url_variable: ACTUAL_BASE_URL
    aliases: [aci, actual-computer, actualcomputer]
  ai-gateway:
    base_url: https://ai-gateway.vercel.sh/v1
    base_url_variable: AI_GATEWAY_BASE_URL
    aliases: [aigateway, vercel, vercel-ai-gateway]
  alibaba:
    base_url: https://dashscope-intl.aliyuncs.com/compatible-mode/v1
    base_url_variable: DASHSCOPE_BASE_URL
    renames: [own-prefix]
    sends_dots: true
  alibaba-coding-plan:
    base_url: https://coding-intl.dashscope.aliyuncs.com/v1
    base_url_variable: ALIBABA_CODING_PLAN_BASE_URL
    sends_dots: true
    aliases: [alibaba-coding, alibaba_coding, alibaba_coding_plan]
  anthropic:
    base_url: https://api.anthropic.com
    base_url_variable: ANTHROPIC_BASE_URL
    api_mode: anthropic_messages
    renames: [own-prefix, dashes]
    aliases: [claude, claude-code]
  arcee:
    base_url: https://api.arcee.ai/api/v1
    base_url_variable: ARCEE_BASE_URL
    renames: [own-prefix]
    aliases: [arcee-ai, arceeai]
  azure-foundry:
    base_url_variable: AZURE_FOUNDRY_BASE_URL
    model_api_modes:
      gpt-5|codex|o[134]: codex_responses
  bedrock:
    base_url: https://bedrock-runtime.us-east-1.amazonaws.com
    base_url_variable: BEDROCK_BASE_URL
    api_mode: bedrock_converse
    model_api_modes:
      '(\w+\.)?anthropic\.claude': anthropic_messages
    sends_dots: true
    aliases: [amazon, amazon-bedrock, aws, aws-bedrock]
  commandcode: {}
  commandcode-anthropic:
    api_mode: anthropic_messages
  copilot:
    base_url: https://api.githubcopilot.com
    base_url_variable: COPILOT_API_BASE_URL
    model_api_modes:
      'gpt-(?!5-mini)([5-9]|\d\d)': codex_responses
    renames: [any-prefix]
    aliases: [github, github-copilot, github-model, github-models]
  copilot-acp:
    base_url: acp://copilot
    base_url_variable: COPILOT_ACP_BASE_URL
    renames: [any-prefix]
    streams: false
    aliases: [copilot-acp-agent, github-copilot-acp]
  custom:
    base_url_variable: CUSTOM_BASE_URL
  deepinfra:
    base_url: https://api.deepinfra.com/v1/openai
  deepseek:
    base_url: https://api.deepseek.com/v1
    base_url_variable: DEEPSEEK_BASE_URL
    renames: [own-prefix, lower, deepseek]
  fireworks:
    base_url: https://api.fireworks.ai/inference/v1
  gemini:
    base_url: https://generativelanguage.googleapis.com/v1beta
    base_url_variable: GEMINI_BASE_URL
    renames: [own-prefix]
    aliases: [google, google-ai-studio, google-gemini]
  gmi:
    base_url: https://api.gmi-serving.com/v1
    base_url_variable: GMI_BASE_URL
    aliases: [gmi-cloud, gmicloud]
  huggingface:
    base_url: https://router.huggingface.co/v1
    base_url_variable: HF_BASE_URL
    aliases: [hf, hugging-face, huggingface-hub]
  kilocode:
    base_url: https://api.kilo.ai/api/gateway
    base_url_variable: KILOCODE_BASE_URL
    aliases: [kilo, kilo-code, kilo-gateway]
  kimi-coding:
    base_url: https://api.moonshot.ai/v1
    base_url_variable: KIMI_BASE_URL
    renames: [own-prefix]
    aliases: [kimi, kimi-for-coding, moonshot]
  kimi-coding-cn:
    base_url: https://api.moonshot.cn/v1
    renames: [own-prefix]
    aliases: [kimi-cn, moonshot-cn]
  lmstudio:
    base_url: http://127.0.0.1:1234/v1
    base_url_variable: LM_BASE_URL
    aliases: [lm-studio, lm_studio]
  meta-ai:
    base_url: https://api.meta.ai
    api_mode: codex_responses
  minimax:
    base_url: https://api.minimax.io/anthropic
    base_url_variable: MINIMAX_BASE_URL
    renames: [own-prefix]
    sends_dots: true
  minimax-cn:
    base_url: https://api.minimaxi.com/anthropic
    base_url_variable: MINIMAX_CN_BASE_URL
    renames: [own-prefix]
    sends_dots: true
    aliases: [minimax-china, minimax_cn]
  minimax-oauth:
    base_url: https://api.minimax.io/anthropic
    renames: [own-prefix]
    sends_dots: true
    aliases: [minimax-global, minimax-portal, minimax_oauth]
  moa: {}
  nebius-token-factory:
    base_url: https://api.tokenfactory.nebius.com/v1
    renames: [own-prefix]
  nous:
    base_url: https://inference-api.nousresearch.com/v1
    base_url_variable: NOUS_INFERENCE_BASE_URL
  novita:
    base_url: https://api.novita.ai/openai/v1
  nvidia:
    base_url: https://integrate.api.nvidia.com/v1
    base_url_variable: NVIDIA_BASE_URL
    renames: [nvidia]
  ollama-cloud:
    base_url: https://ollama.com/v1
    base_url_variable: OLLAMA_BASE_URL
    renames: [own-prefix]
    aliases: [ollama_cloud]
  openai-api:
    base_url: https://api.openai.com/v1
    base_url_variable: OPENAI_BASE_URL
    api_mode: codex_responses
  openai-codex:
    base_url: https://chatgpt.com/backend-api/codex
    base_url_variable: HERMES_CODEX_BASE_URL
    api_mode: codex_responses
    renames: [any-prefix]
    aliases: [chatgpt, chatgpt-codex, codex]
  opencode-go:
    base_url: https://opencode.ai/zen/go/v1
    base_url_variable: OPENCODE_GO_BASE_URL
    model_api_modes:
      gpt-|grok-|muse-spark: codex_responses
      claude-|minimax-|qwen|union-alpha: anthropic_messages
    renames: [any-prefix]
    sends_dots: true
    aliases: [go, opencode-go-sub]
  opencode-zen:
    base_url: https://opencode.ai/zen/v1
    base_url_variable: OPENCODE_ZEN_BASE_URL
    model_api_modes:
      gpt-|grok-|muse-spark: codex_responses
      claude-|qwen|union-alpha: anthropic_messages
    renames: [any-prefix]
    sends_dots: true
    aliases: [opencode, zen]
  openrouter:
    base_url: https://openrouter.ai/api/v1
    base_url_variable: OPENROUTER_BASE_URL
  qwen-oauth:
    base_url: https://portal.qwen.ai/v1
    renames: [own-prefix]
    aliases: [qwen-cli, qwen-portal]
  router:
    base_url: https://api.router.com
    api_mode: codex_responses
  solstice: {}
  stepfun:
    base_url: https://api.stepfun.ai/step_plan/v1
    base_url_variable: STEPFUN_BASE_URL
    aliases: [step, stepfun-coding-plan]
  tencent-tokenhub:
    base_url: https://tokenhub.tencentmaas.com/v1
    base_url_variable: TOKENHUB_BASE_URL
    aliases: [tencent, tencent-cloud, tencentmaas, tokenhub]
  tencent-tokenplan:
    base_url: https://api.lkeap.cloud.tencent.com/plan/anthropic
    base_url_variable: TOKENPLAN_BASE_URL
    aliases: [tencent-lkeap, tokenplan]
  upstage:
    base_url: https://api.upstage.ai/v1
  vertex:
    sends_dots: true
  xai:
    base_url: https://api.x.ai/v1
    base_url_variable: XAI_BASE_URL
    api_mode: codex_responses
    renames: [own-prefix]
    aliases: [grok, x-ai, x.ai]
  xai-oauth:
    base_url: https://api.x.ai/v1
    api_mode: codex_responses
    aliases: [grok-oauth, x-ai-oauth, xai-grok-oauth]
  xiaomi:
    base_url: https://api.xiaomimimo.com/v1
    base_url_variable: XIAOMI_BASE_URL
    renames: [own-prefix, lower]
    sends_dots: true
    aliases: [mimo, xiaomi-mimo]
  zai:
    base_url: https://api.z.ai/api/paas/v4
    base_url_variable: GLM_BASE_URL
    renames: [own-prefix]
    sends_dots: true
    aliases: [glm, z-ai, z.ai, zhipu]

# The API mode that a base URL implies: patterns for its host and path, in lower case.
url_api_modes:
  '(api\.x\.ai|api\.meta\.ai|api\.router\.com|(\w+\.)?api\.openai\.com)(/.*)?': codex_responses
  'api\.anthropic\.com(/.*)?|api\.kimi\.com/coding.*|.*/anthropic(/v1)?': anthropic_messages

# Other spellings that `api_mode` accepts.
api_mode_aliases:
  openai: chat_completions
  openai_chat: chat_completions
  responses: codex_responses
  openai_responses: codex_responses
  anthropic: anthropic_messages
  messages: anthropic_messages
  bedrock: bedrock_converse
