version: 1
unknown_servers: deny
servers:
  github: {match: https://api.githubcopilot.com/mcp}
  stripe: {match: https://mcp.stripe.com}
  playwright: {match: npm:@playwright/mcp}
rules:
  - {id: no-page-scripts, server: playwright, tools: [browser_evaluate], action: deny}
  - {id: large-refunds, server: stripe, tools: [create_refund], when: args.amount > 50000, action: review}
