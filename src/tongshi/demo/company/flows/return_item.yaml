name: return_item
examples:
  - 我上周买的东西坏了想退货
  - 耳机不想要了，帮我退了
  - I want to return what I bought last week
  - my keyboard is broken and I'd like to send it back
patterns:
  - '^(?!.*(票|房|课|保险)).*(想|要|申请|办|帮我|给我|麻烦|请|发起|需要|得).{0,12}退(货|.{0,6}[内商][购城店]|款(?!.{0,3}(多久|进度|状态))|掉|回|了|一下|个|.{0,10}买的|[,。!吧]|$)|(想|要)寄回去'
  - '(买|[订下]单|商[城店]|内购|A-\d|耳机|键盘|杯|台灯|东西).*(退(?!休|出|税|款到|货?(进度|状态|到哪))|不想要了)'
  - '^退(货[。!吧]?$|一下|掉|.{0,8}(买|订单|A-\d|耳机|键盘|杯|台灯))'
  - '\b(want|like|need|wanna|please|help me|can (I|you)|could (I|you)|start|process|open|arrange|have to)\b.{0,20}\b(return|refund|(send|give|ship).{0,25}back)\b(?!( my \w+)? to\b)'
  - '^return\b|\b(bought|ordered|broken?|order|arrived|wrong|changed my mind)\b.*\b(return(ing)?|(send|give|money).{0,25}back)\b'
slots:
  period: {type: period, required: false, ask: {zh: 哪一天买的？比如“12月23日”或“上周”。, en: "Bought when? For example Dec 23, or last week."}}
  order_id: {pattern: 'A-\d+', required: false, ask: {zh: 一次退一单，先退哪个订单号？, en: "One order at a time: which id?"}}
  named_thing: {pattern: '[买单]的(?:[那这][个件台副双条])?+(?!东西|商品|物品|货|订单|[那这有不都坏想要退给就太])(\p{Han}{2,4}?)(?=[坏退不有想要给,。]|$)|(?:return|send) (?:the|my) (?!item|order|thing|purchase|stuff|one|last)([a-z]+)', required: false}
  product:
    required: false
    ask: {zh: 要退的是哪一样？, en: "Which item do you want to return?"}
    choices:
      蓝牙耳机: [耳机, headphone, earphone, earbud, headset]
      机械键盘: [键盘, keyboard]
      保温杯: [杯子, 水杯, flask, thermos, mug]
      台灯: [灯, lamp]
steps:
  - id: order
    when: product is defined or named_thing is not defined
    tool: my_orders
    args:
      order_id: "{{ order_id }}"
      product: "{{ product }}"
      first_day: "{{ period.first if period is defined and order_id is not defined }}"
      last_day: "{{ period.last if period is defined and order_id is not defined }}"
      limit: 5
    choose:
      ask: {zh: 要退哪一单？回复序号即可。, en: "Which order? Its number in this list will do."}
      label: &label
        zh: "{{ item.id }} {{ item.product }}，{{ item.amount }} 元，{{ item.date }}"
        en: "{{ item.id }} {{ item.product_en }}, ¥{{ item.amount }}, {{ item.date }}"
  - id: order
    when: order is not defined or not order
    tool: my_orders
    args: {limit: 5}
    choose:
      ask:
        zh: 你的订单里没有符合这个描述的。是下面哪一单吗？回复序号，或回复“取消”。
        en: "None of your orders fits that. Is it one of these? Give its number, or say \"cancel\"."
      label: *label
  - when: not order
    reply: {zh: 你还没有订单。, en: You have no orders.}
  - id: purchase
    tool: verify_purchase
    args: {order_id: "{{ order.id }}"}
  - when: purchase.verdict == 'too_late'
    status: refused
    reply:
      zh: "订单 {{ order.id }} 的退货期已于 {{ purchase.deadline }} 结束，不能退货。"
      en: "Order {{ order.id }} could be returned only until {{ purchase.deadline }}."
  - when: purchase.verdict != 'ok'
    reply:
      zh: "订单 {{ order.id }} {{ '已有退货单 ' ~ purchase.ticket if purchase.ticket else '已经退款' }}，不用再申请。"
      en: "Order {{ order.id }} {{ 'already has the return ticket ' ~ purchase.ticket if purchase.ticket else 'is already refunded' }}."
  - id: ticket
    tool: create_return
    args: {order_id: "{{ order.id }}", reason: "{{ message }}"}
  - id: notice
    tool: notify_warehouse
    args: {ticket: "{{ ticket.id }}"}
reply:
  zh: "{{ order.product }}的退货单号是 {{ ticket.id }}，仓库将在 {{ notice.pickup }} 上门取件，{{ order.amount }} 元退款预计 {{ notice.refund_by }} 前到账。"
  en: "Your return ticket for the {{ order.product_en }} is {{ ticket.id }}. The warehouse will collect on {{ notice.pickup }}, and you can expect the ¥{{ order.amount }} by {{ notice.refund_by }}."
