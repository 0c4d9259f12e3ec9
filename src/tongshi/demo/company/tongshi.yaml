# 青竹科技 Qingzhu Tech: a fictional company. Its tokens and its systems' address are in .env.
timezone: Asia/Shanghai

# With a model, requests that no flow knows go to the agent:
# model: {base_url: "http://localhost:11434/v1", name: "qwen3:8b"}

users:
  - {id: wangfang, name: 王芳, aliases: [Wang Fang], role: member, groups: [finance], department: 财务部, manager: zhaomin, token: "${DEMO_WANGFANG_TOKEN}"}
  - {id: zhangwei, name: 张伟, aliases: [Zhang Wei], role: member, department: 销售部, manager: lina, token: "${DEMO_ZHANGWEI_TOKEN}"}
  - {id: lina, name: 李娜, aliases: [Li Na], role: member, department: 销售部, manager: zhaomin, token: "${DEMO_LINA_TOKEN}"}
  - {id: liuyang, name: 刘洋, aliases: [Liu Yang], role: member, department: 研发部, manager: zhaomin, token: "${DEMO_LIUYANG_TOKEN}"}
  - {id: chenjing, name: 陈静, aliases: [Chen Jing], role: member, groups: [hr], department: 人事部, manager: zhaomin, token: "${DEMO_CHENJING_TOKEN}"}
  - {id: zhaomin, name: 赵敏, aliases: [Zhao Min], role: admin, department: 信息部, token: "${DEMO_ZHAOMIN_TOKEN}"}
  - {id: visitor, name: 访客, role: guest, token: "${DEMO_VISITOR_TOKEN}"}

knowledge:
  access:
    - {path: "hr/salary/**", groups: [hr], local_only: true}
    - {path: "public/**", role: guest}

suggestions:
  zh: [帮我查下上周三张伟提交的报销单状态, 我上周买的东西坏了想退货, 工作满十年有几天年假？, 我要请年假]
  en: ["What is the status of the expense claim Zhang Wei filed last Wednesday?", "I want to return what I bought last week", "How many days of annual leave do I get?", "I want to take leave"]
