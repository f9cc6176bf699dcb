version: 1
allow:
  - {rule: customer, operation: read}
  - {rule: customer, operation: pay, when: args.amount <= 100}
ask:
  - rule: customer
    operation: pay
    when: args.amount > 100
    approvers: [finance]
  - rule: customer
    operation: change-beneficiary
    approvers: [finance]
    quorum: 2
    evidence: [callback]
    reason: Ring the customer on the number that we hold.
budgets:
  - {rule: customer, operation: pay, amount: 10000, per: 24h}
