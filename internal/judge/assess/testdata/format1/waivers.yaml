waivers:
  - rule: leak/*
    target: shop
    subject: find
    owner: payments-team
    reason: The fixtures hold revoked keys.
    expires: 2226-03-31
  - id: 968144fb046a6cbf
    owner: ops
    reason: A fix is on its way.
    expires: 2226-03-31T12:00:00Z
