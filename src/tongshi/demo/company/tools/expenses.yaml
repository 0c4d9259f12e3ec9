tools:
  - name: list_expenses
    title: {zh: 查看报销单, en: See expense claims}
    description: An employee's expense claims, newest first. Amounts are in yuan. `employee` is an id from find_employee.
    effect: read
    role: member
    system: expenses
    parameters:
      type: object
      required: [employee]
      properties:
        employee: {type: string}
        first_day: {type: string, format: date}
        last_day: {type: string, format: date}
        claim_id: {type: string}
        limit: {type: integer, minimum: 1, maximum: 50, default: 20}
    allow: "args.employee == user.id or args.employee in user.reports or 'finance' in user.groups"
    keep: [id, date, kind, amount, approval]
    http:
      url: "${DEMO_SYSTEMS}/expenses"
      headers: &key {X-Api-Key: "${DEMO_SYSTEMS_KEY}"}
      query: {employee: "{{ employee }}", from: "{{ first_day }}", to: "{{ last_day }}", id: "{{ claim_id }}", limit: "{{ limit }}"}

  - name: get_approval
    title: {zh: 查看审批进度, en: See approval progress}
    description: Where an expense claim stands. `approval_id` is the claim's `approval`.
    effect: read
    role: member
    system: approvals
    parameters: {type: object, required: [approval_id], properties: {approval_id: {type: string, pattern: '^AP-[\d-]+$'}}}
    allow: "result.employee == user.id or result.employee in user.reports or 'finance' in user.groups"
    keep: [id, stage]
    http: {url: "${DEMO_SYSTEMS}/approvals/{{ approval_id }}", headers: *key}

  - name: submit_expense
    title: {zh: 提交报销单, en: Submit an expense claim}
    description: Submit an expense claim for the asker. The amount is in yuan.
    effect: write
    role: member
    system: expenses
    bind: {employee: "{{ user.id }}"}
    parameters:
      type: object
      required: [kind, amount]
      properties: {kind: {enum: [差旅费, 交通费, 招待费, 办公用品]}, amount: {type: number, exclusiveMinimum: 0}}
    aliases: {kind: {travel: 差旅费, taxi: 交通费, 打车: 交通费, client meal: 招待费, supplies: 办公用品}}
    labels: {employee: {zh: 员工, en: Employee}, kind: {zh: 类别, en: Kind}, amount: {zh: 金额（元）, en: Amount (yuan)}}
    summary: {zh: 新建一张报销单，交给主管审批。, en: A new claim goes to the manager for approval.}
    idempotency_header: Idempotency-Key
    http:
      method: POST
      url: "${DEMO_SYSTEMS}/expenses"
      headers: *key
      json: {employee: "{{ employee }}", kind: "{{ kind }}", amount: "{{ amount }}"}
