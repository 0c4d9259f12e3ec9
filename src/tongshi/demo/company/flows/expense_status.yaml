name: expense_status
examples:
  - 帮我查下上周三张伟提交的报销单状态
  - 我的报销批了吗
  - 报销到哪一步了
  - what is the status of my expense claim
  - has my reimbursement been approved
patterns:
  - '(?x) ^(?!.*把.*[批付]了[。!吧]?$) .* (报销 | 报账 | [旅通待餐宿车]费 | 费用(单|申请) | EXP- | (报|垫|提交?|交)的.{0,8}[费钱票单账]) .*
      ( 状态 | 进[度展] | 情况 | 结果 | [到在]哪 | 卡在 | 在谁 | [怎咋]么?样 | 驳回 | 退回 | 审[核批]中
      | [没未](有|人)?(批|过|到|下来|打|付|动静|消息) | (批|批准|过|到账?|打款?|付|下来|完|处理|审核?|消息|动静)(了|[没吗么]) )'
  - '(查|看|催|问问|问下|问一下).*((?<![能以么给不])报销(?![吗么]|多少|比例|额度|上限|范围|要|需)|EXP-)'
  - '(状态|进度|[批审理]完|批了).*报销'
  - '\b(status|progress|check|where.?(is|are|s|does)|paid back|update|news|waiting|track|happened|look up|show)\b.*\b(expense|reimbursement|claim|receipts|EXP-)'
  - '\b(expense|reimburse|claim|EXP-|paid back).*\b(status|approved|rejected|paid|through|pending|stuck|processed|yet|where)\b'
slots:
  person: {type: person, required: false, ask: {zh: 一次查一个人，查谁的？, en: "One person at a time: whose claims?"}}
  period: {type: period, required: false, ask: {zh: 哪一天提交的？比如“12月23日”或“上周”。, en: "Filed when? For example Dec 23, or last week."}}
  claim_id: {pattern: 'EXP-\d{8}-\d+', required: false, ask: {zh: 查哪一张？, en: "Which claim?"}}
steps:
  - id: employee
    tool: find_employee
    args: {query: "{{ person | default(user.id) }}"}
    choose: {label: "{{ item.name }} {{ item.name_en }} ({{ item.department }})"}
  - when: not employee
    status: no_answer
    reply:
      zh: "人事系统里没有找到{{ person | default(user.name) }}。"
      en: "The HR system has nobody called {{ person | default(user.name) }}."
  - id: claims
    tool: list_expenses
    args:
      employee: "{{ employee.id }}"
      first_day: "{{ period.first if period is defined }}"
      last_day: "{{ period.last if period is defined }}"
      claim_id: "{{ claim_id }}"
      limit: "{{ 20 if period is defined else 1 }}"
  - when: not claims
    reply:
      zh: "没有找到{{ employee.name }}{% if period is defined %}{{ period.text }}{% endif %}提交的报销单{{ claim_id | default('') }}。"
      en: "I found no expense claim{% if claim_id is defined %} {{ claim_id }}{% endif %} by {{ employee.name_en }}{% if period is defined %} ({{ period.text }}){% endif %}."
  - id: approvals
    for_each: claims
    tool: get_approval
    args: {approval_id: "{{ item.approval }}"}
reply:
  zh: >-
    {{ employee.name }}{% if period is not defined and claim_id is not defined %}最近一次{% endif %}
    {%- for claim in claims %}于 {{ claim.date }} 提交的报销单 {{ claim.id }}（{{ claim.kind }}，{{ claim.amount }} 元）
    {{- approvals[loop.index0].stage }}{{ '。' if loop.last else '；' }}{% endfor %}
  en: >-
    {{ employee.name_en }}'s {% if period is not defined and claim_id is not defined %}latest {% endif %}
    {%- for claim in claims %}claim {{ claim.id }} of {{ claim.date }} ({{ claim.kind_en }}, ¥{{ claim.amount }})
    {{ approvals[loop.index0].stage_en }}{{ '.' if loop.last else '; ' }}{% endfor %}
