tools:
  - name: find_employee
    title: {zh: 人事系统, en: HR system}
    description: Find employees by name, id or department. Gives their id.
    effect: read
    role: member
    system: hr
    parameters: {type: object, required: [query], properties: {query: {type: string}}}
    http: {url: "${DEMO_SYSTEMS}/hr/employees", query: {q: "{{ query }}"}, headers: &key {X-Api-Key: "${DEMO_SYSTEMS_KEY}"}}

  - name: my_hr_record
    title: {zh: 人事档案, en: HR record}
    description: The asker's own HR record, with days of annual leave left, phone and ID number.
    effect: read
    role: member
    system: hr
    bind: {employee: "{{ user.id }}"}
    http: {url: "${DEMO_SYSTEMS}/hr/employees/{{ employee }}", headers: *key}

  - name: request_leave
    title: {zh: 申请年假, en: Request annual leave}
    description: Request annual leave for the asker. Their manager must approve.
    effect: write
    role: member
    system: hr
    approver: manager
    bind: {employee: "{{ user.id }}"}
    parameters:
      type: object
      required: [start, days]
      properties: {start: {type: string, format: date}, days: {type: integer, minimum: 1, maximum: 20}}
    labels: {employee: {zh: 员工, en: Employee}, start: {zh: 开始日期, en: First day}, days: {zh: 天数, en: Days}}
    summary: {zh: "批准后从年假余额中扣除 {{ days }} 天。", en: "Once approved, {{ days }} day(s) come off the leave balance."}
    idempotency_header: Idempotency-Key
    http:
      method: POST
      url: "${DEMO_SYSTEMS}/hr/leave"
      headers: *key
      json: {employee: "{{ employee }}", start: "{{ start }}", days: "{{ days }}"}
