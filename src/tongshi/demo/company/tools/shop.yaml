tools:
  - name: my_orders
    title: {zh: 商城订单, en: Shop orders}
    description: The asker's orders in the staff shop, newest first. Amounts are in yuan.
    effect: read
    role: member
    system: shop
    bind: {buyer: "{{ user.id }}"}
    parameters:
      type: object
      properties:
        first_day: {type: string, format: date}
        last_day: {type: string, format: date}
        product: {enum: [蓝牙耳机, 机械键盘, 保温杯, 台灯]}
        order_id: {type: string}
        limit: {type: integer, minimum: 1, maximum: 50, default: 20}
    keep: [id, date, product, product_en, amount, status]
    http:
      url: "${DEMO_SYSTEMS}/shop/orders"
      headers: &key {X-Api-Key: "${DEMO_SYSTEMS_KEY}"}
      query:
        {buyer: "{{ buyer }}", from: "{{ first_day }}", to: "{{ last_day }}", product: "{{ product }}", id: "{{ order_id }}", limit: "{{ limit }}"}

  - name: query_order
    title: {zh: 订单详情, en: Order details}
    description: Look up one order by its id.
    effect: read
    role: member
    system: shop
    parameters: &order {type: object, required: [order_id], properties: {order_id: {type: string, pattern: '^A-\d+$'}}}
    allow: "result.buyer == user.id or 'finance' in user.groups"
    keep: [id, buyer, date, product, amount, status]
    http: {url: "${DEMO_SYSTEMS}/shop/orders/{{ order_id }}", headers: *key}

  - name: verify_purchase
    title: {zh: 购买记录核验, en: Purchase check}
    effect: read
    role: member
    system: shop
    flow_only: true
    parameters: *order
    allow: "result.buyer == user.id"
    http: {url: "${DEMO_SYSTEMS}/shop/orders/{{ order_id }}/purchase", headers: *key}

  # Flow-only, so that a model cannot create a return without the purchase check.
  - name: create_return
    title: {zh: 创建退货单, en: Create a return ticket}
    effect: write
    role: member
    system: shop
    flow_only: true
    parameters:
      type: object
      required: [order_id, reason]
      properties: {order_id: {type: string}, reason: {type: string}}
    snapshot: {tool: query_order, args: {order_id: "{{ order_id }}"}}
    allow: "result.buyer == user.id"
    labels: {order_id: &order_label {zh: 订单号, en: Order}, reason: {zh: 说明, en: Note}}
    summary:
      zh: "退回 {{ result.date }} 购买的{{ result.product }}（{{ result.amount }} 元），并通知仓库上门取件。"
      en: "The {{ result.product_en }} bought on {{ result.date }} (¥{{ result.amount }}) will be returned, and the warehouse told to collect."
    idempotency_header: Idempotency-Key
    http:
      method: POST
      url: "${DEMO_SYSTEMS}/shop/returns"
      headers: *key
      json: {order: "{{ order_id }}", reason: "{{ reason }}", by: "{{ user.id }}"}

  - name: notify_warehouse
    title: {zh: 通知仓库, en: Notify the warehouse}
    effect: write
    role: member
    system: shop
    flow_only: true
    confirm: false # the return's card has said that this follows
    parameters: {type: object, required: [ticket], properties: {ticket: {type: string}}}
    idempotency_header: Idempotency-Key
    http: {method: POST, url: "${DEMO_SYSTEMS}/shop/warehouse/notices", headers: *key, json: {ticket: "{{ ticket }}"}}

  - name: refund
    title: {zh: 订单退款, en: Refund an order}
    description: Refund an order in full.
    effect: write
    risk: money
    role: member
    groups: [finance]
    system: shop
    approver: manager
    parameters: *order
    snapshot: {tool: query_order, args: {order_id: "{{ order_id }}"}}
    labels: {order_id: *order_label}
    summary: {zh: "向 {{ result.buyer }} 退回 {{ result.amount }} 元。", en: "¥{{ result.amount }} goes back to {{ result.buyer }}."}
    idempotency_header: Idempotency-Key
    http: {method: POST, url: "${DEMO_SYSTEMS}/shop/refunds", headers: *key, json: {order: "{{ order_id }}", by: "{{ user.id }}"}}
