# Every key is optional. Variables are read from the environment, then from .env beside this file.
timezone: Asia/Shanghai

# Without a model, flows run and documents are quoted. Any OpenAI-compatible endpoint will do:
# model: {base_url: "http://localhost:11434/v1", name: "qwen3:8b"}

users: # roles: guest < member < admin
  - {id: admin, name: Admin, role: admin, token: "${TONGSHI_ADMIN_TOKEN}"}

# Documents are open to members and admins unless a rule says otherwise:
# knowledge:
#   access: [{path: "hr/salary/**", groups: [hr]}]
