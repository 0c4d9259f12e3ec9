separator: {zh: "；", en: "; "}
sentences: {zh: "{first}{second}", en: "{first} {second}"}
system_said: {zh: "系统说明：{said}", en: "The system said: {said}"}

no_answer:
  zh: 我在你能查看的文档里没有找到相关内容。可以换个说法，或回复“转人工”。
  en: I found nothing on this in the documents you can see. Try other words, or say "talk to a person".
quote: {zh: "根据{source}：\n{text}", en: "From {source}:\n{text}"}
quote.source: {zh: "《{document}》{section}", en: "{document}, {section}"}
quote.see_also: {zh: "另见：{sources}", en: "See also: {sources}"}
one_at_a_time:
  zh: 这条消息里有不止一件事，我还没有办理。请一件一件告诉我。
  en: That is more than one request, and I have not started on any. Please send them one at a time.
handed_off: {zh: 已转交人工处理，处理结果会发到这个对话里。, en: I have handed this to a person. Their answer will come to this conversation.}
handoff.closed: {zh: "{name} 回复：{note}", en: "{name} replied: {note}"}

turn.timeout: {zh: 这次处理超时了，请稍后再试。, en: This took too long. Please try again later.}
turn.interrupted: {zh: 处理这条消息时服务中断了，没有办完。, en: "The service stopped while working on this message, and it was not finished."}
turn.error: {zh: "处理时出了问题，请把追踪号 {trace} 告诉管理员。", en: "Something went wrong. Please give an admin the trace id {trace}."}
turn.rate_limited: {zh: "消息太频繁了，请 {seconds} 秒后再发。", en: "Too many messages. Please wait {seconds} s."}
model.down: {zh: 模型暂时不可用，这个问题现在回答不了，请稍后再试。, en: "The model is unavailable, so I cannot answer this now. Please try again later."}
model.quoting: {zh: 模型暂时不可用，以上是文档原文。, en: "The model is unavailable, so this is quoted from the document."}
model.cut_off: {zh: 回答太长，被截断了。, en: The answer was cut off.}
model.steps: {zh: "用完了 {steps} 步仍没有得出结果，请把问题拆小一些。", en: "I used all {steps} steps without reaching an answer. Please ask for less at once."}
model.failures: {zh: 同一个操作连续失败了三次，我停了下来。, en: "The same step failed three times, so I stopped."}

flow.ask: {zh: "请提供 {slot}。", en: "What is the {slot}?"}
flow.again: {zh: 没有听懂（回复“取消”可以退出）。, en: I did not understand that (say "cancel" to stop).}
flow.choose: {zh: 找到了好几个，是哪一个？, en: I found several. Which one do you mean?}
flow.more: {zh: "……还有 {count} 个，可以直接说名称或编号。", en: "…and {count} more. You can give its name or id."}
flow.cancelled: {zh: 好的，不继续了。, en: "All right, I have stopped."}
flow.forbidden: {zh: 你没有权限办理这件事。, en: You do not have the rights for this.}
flow.broken: {zh: 这个流程的配置有问题，请联系管理员。, en: This flow is set up wrongly. Please tell an admin.}

failure.unknown_tool: &forbidden {zh: "你没有权限：{action}。", en: "You do not have the rights for this: {action}."}
failure.forbidden: *forbidden
failure.consent_required: {zh: "这涉及个人信息，需要本人授权或经过验证的设备：{action}。", en: "This is personal data, and needs consent or a verified device: {action}."}
failure.no_approver: {zh: "这件事需要他人审批，但找不到你的审批人，请联系管理员：{action}。", en: "This needs an approver and you have none. Please tell an admin: {action}."}
failure.invalid_arguments: {zh: "信息有误，没有执行：{action}。", en: "Something given is not valid, so this did not run: {action}."}
failure.misconfigured: &broken {zh: "工具配置或系统返回有问题，请联系管理员：{action}。", en: "The tool or its system's answer is faulty. Please tell an admin: {action}."}
failure.bad_response: *broken
failure.rate_limited: {zh: "操作太频繁，请 {seconds} 秒后再试：{action}。", en: "Too many calls. Try again in {seconds} s: {action}."}
failure.outage: &outage {zh: "系统暂时不可用，请稍后再试：{action}。", en: "The system is unavailable. Please try again later: {action}."}
failure.interrupted: *outage
failure.not_found: {zh: "没有找到这条记录：{action}。", en: "No such record was found: {action}."}
failure.rejected: {zh: "系统拒绝了这个请求：{action}。", en: "The system rejected the request: {action}."}

read.stale: {zh: "“{tool}”暂时不可用，以上是 {age}前（{time}）的数据。", en: "\"{tool}\" is unavailable, so this data is {age} old ({time})."}
read.cached: {zh: "“{tool}”的数据来自 {age}前（{time}）。", en: "The data of \"{tool}\" is {age} old ({time})."}
read.fallback: {zh: "“{tool}”暂时不可用，以上数据来自备用来源。", en: "\"{tool}\" is unavailable, so this data comes from its fallback."}
age.seconds: {zh: "{count} 秒", en: "{count} s"}
age.minutes: {zh: "{count} 分钟", en: "{count} minutes"}
age.hours: {zh: "{count} 小时", en: "{count} hours"}

write.done: {zh: "已完成：{action}。", en: "Done: {action}."}
write.failed: {zh: "失败，没有生效：{action}。", en: "Failed, with no effect: {action}."}
write.sending: {zh: "正在执行，还没有结果：{action}。", en: "In progress, with no result yet: {action}."}
write.unknown:
  zh: "结果未知：{action}。请求已发出但没有收到明确答复，我不会重发，已请人核实。"
  en: "Outcome unknown: {action}. The request was sent but no clear answer came. I will not send it again, and have asked a person to check."
write.earlier: {zh: 同样的请求之前已经发出，这次没有再发。, en: "The same request was made before, and I did not send it again."}
write.none: {zh: 本次没有做任何更改。, en: Nothing was changed.}

effect.write: {zh: 会修改业务系统中的数据。, en: This changes data in a business system.}
effect.delete: {zh: 会删除数据，可能无法恢复。, en: "This deletes data, perhaps for good."}
effect.overwrite: {zh: 会覆盖现有数据。, en: This overwrites existing data.}
effect.money: {zh: 涉及资金变动。, en: This moves money.}

card.line: {zh: "{label}：{value}", en: "{label}: {value}"}
card.action: {zh: 操作, en: Action}
card.effect: {zh: 影响, en: Effect}
card.asker: {zh: 申请人, en: Asked by}
card.approver: {zh: 审批人, en: Approver}
card.repeat: {zh: "注意：同样的操作已在 {time} 完成，确认后会再做一次。", en: "Note: the same was already done at {time}. Confirming does it a second time."}
card.untrusted: {zh: 注意：这个对话读过外部内容，请确认这是你本人想做的。, en: "Note: outside text was read in this conversation. Check that this is what you want."}
card.how: {zh: 回复“确认”执行，或回复“取消”。, en: Reply "yes" to go ahead or "no" to cancel.}
card.how_several:
  zh: 有多项待确认，请带上编号逐项回复，例如“确认 {number}”或“取消 {number}”。
  en: Several things await a decision. Answer each by its number, such as "yes {number}" or "no {number}".
card.none: {zh: 这个对话里没有等待确认的操作。, en: Nothing in this conversation awaits a decision.}
card.with_approver: {zh: "等待{name}审批，尚未执行：{action}。", en: "Waiting for {name} to approve, and not yet done: {action}."}
card.spent: {zh: 这项确认之前已经处理过，没有重复执行。, en: "This was already confirmed, and did not run again."}
card.cancelled: {zh: "已取消，没有执行：{action}。", en: "Cancelled, and not done: {action}."}
card.declined: {zh: "{name}没有批准，没有执行：{action}。", en: "{name} declined, so this was not done: {action}."}
card.expired: {zh: "确认已过期，没有执行：{action}。如仍需要，请重新提出。", en: "The confirmation expired, so this was not done: {action}. Ask again if you still want it."}
card.void: {zh: "确认已失效，没有执行：{action}。如仍需要，请重新提出。\n{why}", en: "The confirmation is void, so this was not done: {action}. Ask again if you still want it.\n{why}"}
void.record: {zh: 记录在此期间发生了变化。, en: The record changed in the meantime.}
void.change: {zh: "{field}：{before} → {after}", en: "{field}: {before} → {after}"}
void.gone: {zh: 记录已不存在，或你已无权操作。, en: "The record is gone, or is no longer yours to change."}
void.tool: {zh: 这个工具的定义已经改变。, en: The tool's definition has changed.}
void.rights: {zh: 申请人的权限已经改变。, en: The asker's rights have changed.}
void.approver: {zh: 审批人或其权限已经改变。, en: "The approver, or their rights, have changed."}
void.replaced: {zh: 情况有变，已由一张新的确认卡代替。, en: "Things have changed, and a newer card replaces this one."}
