name: request_leave
examples: [我要请年假, 帮我请下周一开始的三天年假, I want to take leave, request two days of annual leave from next Monday]
patterns:
  - '(我要|我想|帮我|给我)(?!问|知道|查|看|了解).{0,10}(请|申请)(?!问)(.{0,12}年假|(.{0,10}天|个)?假)'
  - "\\b(I want to|I'd like to|I need to|please) (take|request|book) (.{0,12}days? (of )?)?(annual leave|leave|off)\\b"
slots:
  start: {type: period, prefer: future, ask: {zh: 从哪天开始？, en: "Starting on which day?"}}
  days: {type: number, ask: {zh: 请几天？, en: "For how many days?"}}
steps:
  - id: leave
    tool: request_leave
    args: {start: "{{ start.first }}", days: "{{ days }}"}
reply:
  zh: "你从 {{ leave.start }} 开始的 {{ leave.days }} 天年假已获批准，单号 {{ leave.id }}。"
  en: "Your {{ leave.days }} day(s) of leave from {{ leave.start }} are approved, as {{ leave.id }}."
