# Fields that a message names by a label. A message lists them under `fields`, and each is then looked for on its own,
# so that a paste with parts left out still gives the rest.
fields:
  model: '\b[Mm]odel(?:=|: ){model}'
  provider: '\b[Pp]rovider(?:=|: ){provider}'
  base_url: '(?:\bbase_url=|Endpoint: ){base_url}'
  thread: '\bthread={thread}(?: provider=|$)'
  session: '\bsession={session}'
  context: '\b[Cc]ontext(?:=|: )(?:[0-9]+ msgs, )?~?{tokens}'
  threshold: '\(threshold:? {threshold}s'
  error_type: '\berror_type={error_type}'
  summary: '\bsummary={error}'
  error: '\berror={error}'
  elapsed: '\belapsed={seconds}s'
  chunks: '\bchunks={chunks}'
  closed: '\btcp_force_closed={closed}'
  iteration: '\biteration[= ]{number}/'
  activity: '\blast.activity[=:] ?''?{error}'
  tool: '(?:\| tool=|executing tool: ){tool}'
