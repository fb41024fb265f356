# What can stand before Hermes's message on a line.

# Hermes's own formats, tried in order. The first is that of its log files.
headers:
  - id: file
    pattern: '{stamp} {level} (?:\[{session}\] )?{logger}: '
    example: "2027-01-02 02:05:00,123 WARNING [20270102_020500_a1b2c3] agent.conversation_loop: "
  - id: verbose
    pattern: '(?:{clock} - )?{logger} - {level}(?: \[(?:{session}|[^\]]*)\])? - '
    example: "02:05:00 - agent.conversation_loop - WARNING [20270102_020500_a1b2c3] - "
  - id: stderr
    pattern: '(?:{clock} +)?\[?{level}\]?(?: +\[(?:{session}|[^\]]*)\])?[ :]+(?:{logger}: *)?'
    example: "WARNING agent.conversation_loop: "
  - id: cut
    pattern: '(?:[0-9:,. -]*[A-Z]* )?(?:\[{session}\] |[\w-]*\] )?(?<logger>[a-z_]*\.[a-z_.]+|[a-z]*_[a-z_]+): '
    example: "ING [20270102_020500_a1b2c3] agent.conversation_loop: "

# What other tools put in front. Each is taken off once, in this order. The innermost time counts.
prefixes:
  - id: markdown
    pattern: '[ \t]*(?:>[ \t]*)*(?:[-*] +|`+)?'
    example: "> "
  - id: grep
    pattern: '(?:[A-Za-z]:\\[^:]*|[^\s:]*)\.(?:log|txt)[.\w]*(?::[0-9]+:|:|-(?<keep>[0-9]{4}-[0-9]{2}-[0-9]{2} )|-[0-9]+-|-)'
    excerpt: true
    example: "agent.log.1:18204:"
  - id: grep-number
    pattern: '(?:[0-9]{3,9}:|[0-9]{1,2}:(?<keep>[0-9]{4}-|[0-9]{2}:[0-9]{2}:[0-9]{2}|[^0-9]))'
    excerpt: true
    example: "18204:"
  - id: numbered
    pattern: '[0-9]{1,9}\t'
    example: "18204\t"
  - id: compose
    pattern: '[\w.-]+ +\| ?'
    example: "hermes-1  | "
  - id: journal
    pattern: '(?:\w{3} )?(?:(?:{month}|\S{2,5}) +{day}|{date})[T ]{clock}(?:Z|[+-][0-9:]{4,5}| [A-Z]{3,4})? [\w.-]+ (?:[\w.@/-]+\[[0-9]+\]|hermes[\w-]*|python[\d.]*): +'
    example: "Jan 02 02:05:00 host python[812]: "
  - id: stamped
    pattern: '\[?{date}[T ]{clock}(?:Z| ?[+-][0-9:]{4,5}| UTC)?\]? +(?:- +)?(?:(?:stdout|stderr) F )?'
    example: "2027-01-02T02:05:00.123456789Z "
  - id: stamped-again
    pattern: '{date} {clock} +'
    example: "2027-01-02 02:05:00,123 "
  - id: timed
    pattern: '\[?{clock}\]? +(?:- +)?'
    example: "[02:05:00] "
  - id: journal-pretty
    pattern: '"MESSAGE" : "'
    example: '"MESSAGE" : "'
  - id: cron-list
    pattern: 'Last run: +\S+ +error: '
    example: "Last run:  2027-01-02T02:15:00+00:00  error: "
  - id: desktop
    pattern: '\[hermes\] +'
    example: "[hermes] "
  - id: subagent
    pattern: '\[(?<session>subagent-[0-9]+)\] +'
    example: "[subagent-0] "
  - id: chat
    pattern: '(?:\[[^\]]{4,30}\] *)?(?:[^:\[\]●❯┊=]{1,30}: *)?(?<keep>[⚠❌⚡⏱])'
    example: "[02/01/2027 02:05] Hermes: ⚠"
  # Emoji, whole or mangled. The marks of the user's own prompt and of tool output stay, so nothing matches after them.
  - id: symbols
    pattern: '(?::[a-z_]+:|[^A-Za-z0-9\[●❯┊"''#$]|\\[uU][0-9a-fA-F]{4,8})+'
    example: "⚠️ "

# A line that is a JSON object holds the log line under one of these keys.
wrappers:
  - {line: MESSAGE, epoch_us: __REALTIME_TIMESTAMP}
  - {line: log, time: time}

# A cron job's output file, after a run that failed and after any other.
documents:
  - title: '# Cron Job: {job_name} \(FAILED\)\s*$'
    time: 'Run Time:\*\* {date} {clock}'
    quoted_from: '## Prompt\s*$'
    quoted_until: '## Error\s*$'
    then_reads_as: "Cron '{job_name}' failed: "
  - title: '# Cron Job: '
    quoted_from: '## Prompt\s*$'
    quoted_until: '## Response\s*$'
    then_quotes: true

# A line from one of these loggers is Hermes's, whatever it says.
loggers: '^(?:run_agent|model_tools|hermes_|tui_gateway|(?:agent|gateway|cron|tools)\.)'

# These messages quote a prompt or a tool's output, which in a paste runs on over the lines that have no header.
quoting: '^(?:Prompt: |inbound message: |Tool \S+ returned error|tool \S+ failed)'
