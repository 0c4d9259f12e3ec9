name: hello
patterns: ['^(你好|您好|hello|hi)[!.。 ]*$']
reply:
  zh: "你好，{{ user.name }}。可以问我公司文档里的问题。"
  en: "Hello, {{ user.name }}. Ask me about the company's documents."
