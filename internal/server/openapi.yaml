openapi: 3.0.3
info:
  title: Verge team server
  version: "1"
  description: >-
    Decide on a tool call, wait for its approval, claim its one dispatch, and report what came of it.
    Identity comes from the bearer token alone. Each operation lists who may use it in x-roles,
    and the scope that a narrowed token needs in x-scope. Replies may gain fields.
security: [{token: []}]

components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  parameters:
    id: {name: id, in: path, required: true, schema: &text {type: string}}
    wait: {name: wait, in: query, description: Seconds to wait for it to end. Then the reply is its state as it stands., schema: {type: integer, minimum: 0, maximum: 60}}
    all: {name: all, in: query, description: Include those that have ended., schema: &truth {type: boolean}}
    limit: {name: limit, in: query, schema: {type: integer, minimum: 0, maximum: 1000, default: 100}}
    after: {name: after, in: query, description: The next of the page before., schema: *text}
  responses:
    Error:
      description: >-
        400 malformed, 401 no valid token, 403 forbidden, 404 absent or another agent's, 408 too slow, 409 wrong state, 413 too large,
        415 not JSON, 421 wrong host, 429 over a limit, 500 a fault, 503 no database. After 500 or 503 a change may have been made; the code uncertain says that a commit went unconfirmed.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Message:
      description: The same statuses as elsewhere, with a bare message.
      content: {text/plain: {schema: *text}}
    Decision: {description: Where the call stands. A refusal is a decision too., content: {application/json: {schema: {$ref: "#/components/schemas/Decision"}}}}
    Approval: {description: The approval., content: {application/json: {schema: &Approval {$ref: "#/components/schemas/Approval"}}}}
    Dispatch: {description: The dispatch., content: {application/json: {schema: &Dispatch {$ref: "#/components/schemas/Dispatch"}}}}
    Grant: {description: The new grant., content: {application/json: {schema: &Grant {$ref: "#/components/schemas/Grant"}}}}
    Policy:
      description: The policy in force. Version 0 means that none was published.
      content: {application/json: {schema: {type: object, required: [version, text], properties: {version: &whole {type: integer}, text: *text}}}}
    Condition: {description: All is well., content: {application/json: {schema: {type: object, required: [status], properties: {status: *text}}}}}
  requestBodies:
    Call: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Call"}}}}
    Vote:
      content: {application/json: {schema: {type: object, additionalProperties: false, properties: {comment: *text, evidence: &fields {type: object, additionalProperties: *text}}}}}
    Grant:
      required: true
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            required: [agent]
            properties: &terms
              agent: *text
              user: *text
              purpose: *text
              task: *text
              scope: {type: array, items: *text, description: "Rules, such as Edit(apps/api/**)."}
              dir: {type: string, description: The folder that paths in the scope start from.}
              limits: {type: object, properties: &usage {count: *whole, amount: &amount {type: string, description: An exact decimal.}}}
              expires: &time {type: string, format: date-time}

  schemas:
    Error:
      type: object
      required: [error]
      properties:
        error: {type: object, required: [code, message], properties: {code: *text, message: *text}}
    Context:
      type: object
      properties: &setting
        project: {type: string, description: The folder that ./x in a rule starts from. It defaults to dir and then to /workspace.}
        dir: {type: string, description: The working folder on the caller's machine.}
        home: {type: string, description: "The folder that ~ stands for. It defaults to the /home/NAME, /Users/NAME or /root that holds the project."}
        session: {type: string, maxLength: 256, description: What a sensitive read is remembered for. It defaults to the token.}
        task: &name {type: string, maxLength: 256}
        grant: {type: string, description: The whole id of a grant that the caller holds.}
    Call:
      type: object
      additionalProperties: false
      required: [tool]
      properties:
        <<: *setting
        tool: {type: string, maxLength: 256, example: mcp__crm__manage_customer}
        input: &object {type: object, additionalProperties: true}
        call: {type: string, maxLength: 256, description: The caller's own name for the call.}
        idempotency_key: {type: string, maxLength: 256, description: A repeat under the same key gets the first call's receipt.}
        lease_seconds: {type: integer, minimum: 0, maximum: 86400, default: 600, description: How long the call may run before its outcome is unknown.}
    Effect:
      type: object
      required: [verb, target, certainty]
      properties:
        verb: *text
        target: *text
        certainty: {type: string, enum: [certain, possible, unknown]}
        real: *text
        via: &texts {type: array, items: *text}
    Action:
      type: object
      description: The call as it was decided on. Run these arguments.
      required: [tool]
      properties: &action
        tool: *text
        operation: *text
        effect: *text
        target: *text
        amount: *amount
        reversible: *truth
        sensitive: *truth
        environment: *text
        parties: *texts
        arguments: *object
        definition: *text
        policy: *text
    Decision:
      type: object
      required: [status, verdict, effects, reasons]
      properties:
        id: {type: string, description: The action's id in the evidence.}
        status:
          type: string
          enum: [ready, claimed, waiting, joined, replayed, denied]
          description: Only claimed lets the call run. With joined, wait for the dispatch. With replayed, it holds the receipt.
        code: {type: string, description: "What refused the call: policy, over_budget, rejected, revoked, expired, out_of_scope, unknown_outcome, key_reused, invalid_input and others."}
        message: {type: string, description: An explanation for the agent.}
        verdict: &verdict {type: string, enum: [allow, ask, deny]}
        effects: {type: array, items: &Effect {$ref: "#/components/schemas/Effect"}}
        reasons:
          type: array
          items: {type: object, required: [verdict], properties: {verdict: *text, effect: *Effect, rule: *text, file: *text, line: *whole, message: *text, remedy: *text}}
        action: {$ref: "#/components/schemas/Action"}
        approval: *Approval
        dispatch: *Dispatch
    Vote:
      type: object
      required: [by, time]
      properties: {by: *text, groups: *texts, comment: *text, evidence: *fields, time: *time}
    Approval:
      type: object
      required: [id, state, tool, created, expires]
      properties:
        <<: [*action, &origin {id: *text, agent: *text, user: *text, purpose: *text, task: *text, grant: *text, chain: *texts, dir: *text, session: *text, call: *text, record: *text}]
        state: {type: string, enum: [pending, approved, rejected, used, expired, void]}
        digest: *text
        requirements: {type: array, items: {type: object, properties: {approvers: *texts, quorum: *whole}}}
        evidence: *texts
        reason: *text
        created: *time
        expires: *time
        lifetime_ms: *whole
        votes: {type: array, items: &Vote {$ref: "#/components/schemas/Vote"}}
        rejection: *Vote
        dispatch: *text
    Dispatch:
      type: object
      required: [id, state, tool, started]
      properties:
        <<: [*action, *origin]
        state: &state {type: string, enum: [in_flight, succeeded, failed, unknown, unobserved]}
        receipt: &receipt {nullable: true, description: What the tool returned. Only the agent that made the call sees it.}
        receipt_dropped: *truth
        detail: *text
        by: *text
        released: *truth
        erred: *truth
        reconciled: *truth
        machine: {type: string, description: The enrolled machine that claimed the call.}
        approval: *text
        idempotency_key: *text
        started: *time
        deadline: *time
        ended: *time
    Grant:
      type: object
      required: [id, agent, user, scope, state, expires]
      properties:
        <<: *terms
        id: *text
        parent: *text
        state: {type: string, enum: [active, revoked, expired]}
        created: *time
        depth: *whole
        used: {type: object, properties: *usage}
        revoked: *time
        revoked_by: *text
    Entry:
      type: object
      required: [record]
      properties:
        machine: {type: string, description: The machine that shipped it. The server's own records have none.}
        owner: *text
        record: {type: object, additionalProperties: true, required: [version, id, time, kind, hash], description: The record as it was stored.}
    Token:
      type: object
      required: [id, created, kind]
      properties:
        <<: &binding {user: *text, agent: *text, grant: *text, groups: *texts, scopes: *texts}
        id: *text
        created: *time
        name: *text
        kind: {type: string, description: The role.}
        machine: *text
        by: *text
        expires: *time
        revoked: *time
        revoked_by: *text
        secret: {type: string, description: Given only when the token is created.}
    Question:
      type: object
      properties: &question
        subject:
          <<: &entity {type: object, required: [type, id], properties: {type: *text, id: *text, properties: *object}}
          description: The token's own agent, of type agent, or its user, of type user. Any other is refused.
        action:
          type: object
          required: [name]
          description: The name call, with the tool's input as properties; or read, write, execute or connect.
          properties: {name: *text, properties: *object}
        resource:
          <<: *entity
          description: Of type tool for call, file for read and write, command for execute, and url for connect.
        context: {$ref: "#/components/schemas/Context"}
    Answer:
      type: object
      required: [decision]
      properties: &answer
        decision: *truth
        context:
          type: object
          properties:
            id: *text
            verdict: *verdict
            code: *text
            reason: *text
            error: {type: object, required: [status, message], properties: {status: *whole, message: *text}}

paths:
  /healthz:
    get:
      operationId: health
      summary: Whether the process answers
      <<: &open {x-roles: [anyone], security: []}
      responses: &well {"200": {$ref: "#/components/responses/Condition"}, default: &error {$ref: "#/components/responses/Error"}}
  /readyz:
    get: {operationId: ready, summary: Whether this replica can use its database and is not stopping, <<: *open, responses: *well}
  /metrics:
    get:
      operationId: metrics
      summary: This replica's figures in Prometheus's text format
      x-roles: &audit [auditor, administrator]
      x-scope: metrics
      responses: {"200": {description: The figures., content: {text/plain: {schema: *text}}}, default: *error}
  /openapi.json:
    get:
      operationId: openapi
      summary: This document
      <<: *open
      responses: {"200": {description: The document., content: {application/json: {schema: *object}}}, default: *error}
  /v1/whoami:
    get:
      operationId: whoami
      summary: Whom the token stands for
      x-roles: [agent, machine, approver, auditor, administrator]
      x-scope: "*"
      responses:
        "200":
          description: The principal.
          content: {application/json: {schema: {type: object, required: [credential, roles, user], properties: {<<: *binding, credential: *text, roles: *texts, machine: *text}}}}
        default: *error

  /.well-known/authzen-configuration:
    get:
      operationId: authzenConfiguration
      summary: AuthZEN discovery
      <<: *open
      responses:
        "200":
          description: The endpoints.
          content:
            application/json:
              schema:
                type: object
                required: [policy_decision_point, access_evaluation_endpoint]
                properties: {policy_decision_point: *text, access_evaluation_endpoint: *text, access_evaluations_endpoint: *text}
        default: *error
  /access/v1/evaluation:
    post:
      operationId: evaluate
      summary: AuthZEN evaluation. A permit counts against budgets and grants
      <<: &evaluate {x-roles: [agent], x-scope: evaluate}
      requestBody: {required: true, content: {application/json: {schema: {type: object, required: [subject, action, resource], properties: *question}}}}
      responses:
        "200": {description: The decision., content: {application/json: {schema: &Answer {$ref: "#/components/schemas/Answer"}}}}
        default: &message {$ref: "#/components/responses/Message"}
  /access/v1/evaluations:
    post:
      operationId: evaluateBatch
      summary: AuthZEN batch evaluation
      <<: *evaluate
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                <<: *question
                evaluations: {type: array, maxItems: 1000, items: {$ref: "#/components/schemas/Question"}}
                options: {type: object, properties: {evaluations_semantic: {type: string, enum: [execute_all, deny_on_first_deny, permit_on_first_permit]}}}
      responses:
        "200":
          description: The decisions in order, or one decision if the request had no evaluations.
          content: {application/json: {schema: {type: object, properties: {<<: *answer, evaluations: {type: array, items: *Answer}}}}}
        default: *message

  /v1/decide:
    post:
      operationId: decide
      summary: Decide on a call, and ask for approval if it needs that. Nothing is spent
      <<: &step
        x-roles: [agent]
        x-scope: actions
        requestBody: {$ref: "#/components/requestBodies/Call"}
        responses: {"200": {$ref: "#/components/responses/Decision"}, default: *error}
  /v1/claim:
    post: {operationId: claim, summary: "Decide again, spend what the call needs, and claim its one dispatch", <<: *step}

  /v1/approvals:
    get:
      operationId: listApprovals
      summary: The pending approvals, oldest first. An agent sees its own
      <<: &reading {x-roles: &readers [agent, approver, auditor, administrator], x-scope: actions}
      parameters: &listing [{$ref: "#/components/parameters/all"}, &limit {$ref: "#/components/parameters/limit"}, &after {$ref: "#/components/parameters/after"}]
      responses:
        "200": {description: A page., content: {application/json: {schema: {<<: &page {type: object, required: [items]}, properties: {next: *text, capped: &capped {type: boolean, description: "The list is taken from only the team's latest 10,000. The evidence has any older ones."}, items: {type: array, items: *Approval}}}}}}
        default: *error
  /v1/approvals/{id}:
    get:
      operationId: getApproval
      summary: One approval, perhaps after waiting for its answer
      <<: *reading
      parameters: &waiting [&id {$ref: "#/components/parameters/id"}, {$ref: "#/components/parameters/wait"}]
      responses: &approval {"200": {$ref: "#/components/responses/Approval"}, default: *error}
  /v1/approvals/{id}/approve:
    post:
      operationId: approve
      summary: Add a vote. Nobody approves a call made for them
      <<: &vote {x-roles: [approver], x-scope: actions, parameters: [*id], requestBody: {$ref: "#/components/requestBodies/Vote"}, responses: *approval}
  /v1/approvals/{id}/reject:
    post: {operationId: reject, summary: End a request. The comment reaches the agent, <<: *vote}

  /v1/dispatches:
    get:
      operationId: listDispatches
      summary: Dispatches, oldest first and without receipts. With no filter, the unknown outcomes. An agent sees its own
      <<: *reading
      parameters:
        - {name: state, in: query, schema: *state}
        - {name: session, in: query, schema: *text}
        - {name: call, in: query, schema: *text}
        - {name: action, in: query, schema: *text}
        - *limit
        - *after
      responses:
        "200": {description: A page., content: {application/json: {schema: {<<: *page, properties: {next: *text, capped: *capped, items: {type: array, items: *Dispatch}}}}}}
        default: *error
  /v1/dispatches/{id}:
    get:
      operationId: getDispatch
      summary: One dispatch, perhaps after waiting for it to end
      <<: *reading
      parameters: *waiting
      responses: &dispatch {"200": {$ref: "#/components/responses/Dispatch"}, default: *error}
  /v1/dispatches/{id}/receipt:
    post:
      operationId: receipt
      summary: Report what the tool answered. Failed gives back what was spent, so it is only for a call that did not happen
      <<: &report {x-roles: [agent], x-scope: actions, parameters: [*id], responses: *dispatch}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              <<: &finding {type: object, additionalProperties: false, required: [state]}
              properties:
                state: &found {type: string, enum: [succeeded, failed, unknown]}
                detail: *text
                receipt: *receipt
                erred: {type: boolean, description: "With unknown, says that the tool answered with an error. The call keeps what it spent, and may be tried again."}
  /v1/dispatches/{id}/outcome:
    post:
      operationId: outcome
      summary: Report what was seen of the call's effect. That settles an unknown outcome
      <<: *report
      requestBody: {required: true, content: {application/json: {schema: {<<: *finding, properties: {state: *found, detail: *text}}}}}
  /v1/dispatches/{id}/reconcile:
    post:
      operationId: reconcile
      summary: Settle an unknown outcome on a person's word
      <<: *report
      x-roles: [approver, administrator]
      requestBody: {required: true, content: {application/json: {schema: {<<: *finding, properties: {state: {type: string, enum: [succeeded, failed]}, detail: *text}}}}}

  /v1/grants:
    get:
      operationId: listGrants
      summary: The active grants, each before its descendants. An agent sees its own and those below them
      x-roles: *readers
      x-scope: grants
      parameters: *listing
      responses:
        "200": {description: A page., content: {application/json: {schema: {<<: *page, properties: {next: *text, items: {type: array, items: *Grant}}}}}}
        default: *error
    post:
      operationId: issueGrant
      summary: Let an agent act for a user, within a scope, until a time
      x-roles: &admin [administrator]
      <<: &granting
        x-scope: grants
        requestBody: {$ref: "#/components/requestBodies/Grant"}
        responses: {"201": {$ref: "#/components/responses/Grant"}, default: *error}
  /v1/grants/{id}/delegate:
    post: {operationId: delegateGrant, summary: Issue a narrower grant below one. An agent must hold it, x-roles: [agent, administrator], parameters: [*id], <<: *granting}
  /v1/grants/{id}/revoke:
    post:
      operationId: revokeGrant
      summary: End a grant and all below it. An agent must hold it, or one above it
      x-roles: [agent, approver, administrator]
      x-scope: grants
      parameters: [*id]
      responses:
        "200": {description: The ids of what ended., content: {application/json: {schema: {type: object, required: [grants, approvals], properties: {grants: *texts, approvals: *texts}}}}}
        default: *error

  /v1/evidence:
    parameters: &search
      - {name: text, in: query, description: Whole words that must all occur., schema: *text}
      - {name: action, in: query, description: "The id of an action, record, approval or dispatch.", schema: *text}
      - {name: user, in: query, schema: *text}
      - {name: agent, in: query, schema: *text}
      - {name: machine, in: query, description: "A machine's id, or server.", schema: *text}
      - {name: tool, in: query, schema: *text}
      - {name: grant, in: query, schema: *text}
      - {name: verdict, in: query, schema: *text}
      - {name: kind, in: query, schema: *text}
      - {name: since, in: query, schema: *time}
      - {name: until, in: query, schema: *time}
    get:
      operationId: searchEvidence
      summary: Search the evidence, newest first
      <<: &evidence {x-roles: *audit, x-scope: evidence}
      parameters: [*limit, *after]
      responses:
        "200": {description: A page., content: {application/json: {schema: {<<: *page, properties: {next: *text, items: {type: array, items: {$ref: "#/components/schemas/Entry"}}}}}}}
        default: *error
  /v1/evidence/export:
    parameters: *search
    get:
      operationId: exportEvidence
      summary: All that a search finds, oldest first
      <<: *evidence
      parameters: [{name: format, in: query, schema: {type: string, enum: [jsonl, csv], default: jsonl}}]
      responses:
        "200":
          description: One Entry a line, or a table in which a cell that would be a formula begins with an apostrophe.
          content: {application/jsonl: {schema: *text}, text/csv: {schema: *text}}
        default: *error

  /v1/policy:
    get:
      operationId: getPolicy
      summary: The organisation's policy
      x-roles: [approver, auditor, administrator]
      <<: &policy {x-scope: policy, responses: {"200": {$ref: "#/components/responses/Policy"}, default: *error}}
    put:
      operationId: putPolicy
      summary: Publish a new version, unless it has a fault
      x-roles: *admin
      <<: *policy
      requestBody: {required: true, content: {application/json: {schema: {type: object, additionalProperties: false, required: [text], properties: {text: *text}}}}}

  /v1/tokens:
    get:
      operationId: listTokens
      summary: The valid tokens, oldest first
      x-roles: *admin
      parameters: *listing
      responses:
        "200": {description: A page., content: {application/json: {schema: {<<: *page, properties: {next: *text, items: {type: array, items: &Token {$ref: "#/components/schemas/Token"}}}}}}}
        default: *error
    post:
      operationId: createToken
      summary: Issue a token. An approver's is issued only at the database
      x-roles: *admin
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [role, user]
              properties: {<<: *binding, role: {type: string, enum: [agent, machine, auditor, administrator]}, name: *name, expires: *time}
      responses: {"201": &token {description: The token., content: {application/json: {schema: *Token}}}, default: *error}
  /v1/tokens/{id}/revoke:
    post: {operationId: revokeToken, summary: End a token on every replica, x-roles: *admin, parameters: [*id], responses: {"200": *token, default: *error}}

  /v1/machine/enrol:
    post:
      operationId: enrolMachine
      summary: Trade an administrator's enrolment token, once, for a machine's own. The other machine routes take only that one
      x-roles: &machine [machine]
      requestBody:
        required: true
        content: {application/json: {schema: {type: object, required: [name], properties: {<<: &build {platform: *name, version: *name}, name: *name}}}}
      responses:
        "200":
          description: The machine, its token, and the Ed25519 key that verifies the policy.
          content:
            application/json:
              schema: {type: object, required: [machine, user, token, policy_key], properties: {machine: *text, user: *text, token: *text, policy_key: &bytes {type: string, format: byte}}}
        default: *error
  /v1/machine/leave:
    post:
      operationId: leaveMachine
      summary: End the machine's enrolment, and its token
      x-roles: *machine
      requestBody: {required: true, content: {application/json: {schema: *object}}}
      responses: &done {"200": {description: It is done., content: {application/json: {schema: *object}}}, default: *error}
  /v1/machine/policy:
    post:
      operationId: fetchSignedPolicy
      summary: The policy, signed for this machine and nonce
      x-roles: *machine
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                <<: *build
                nonce: *name
                have: {type: string, description: The SHA-256 of the text that the machine holds. That text is not sent again.}
                seen: {type: integer, description: The highest serial that the machine has had.}
      responses:
        "200":
          description: 'The signature covers six lines: verge-policy/1, "MACHINE", "NONCE", the serial, max_age_s and "SHA256".'
          content:
            application/json:
              schema: {type: object, required: [serial, max_age_s, sha256, signature], properties: {serial: *whole, max_age_s: *whole, sha256: *text, text: *bytes, signature: *bytes}}
        default: *error
  /v1/machine/evidence:
    post:
      operationId: shipEvidence
      summary: Store lines of the machine's ledger, once. The codes evidence_gap and evidence_fork refuse those that do not continue it
      x-roles: *machine
      requestBody: {required: true, content: {application/json: {schema: {type: object, properties: {lines: *bytes}}}}}
      responses:
        "200": {description: The last record that is stored for good., content: {application/json: {schema: {type: object, required: [seq], properties: {seq: *whole, hash: *text}}}}}
        default: *error
  /v1/machine/checkpoint:
    post:
      operationId: shipCheckpoint
      summary: Keep a signed checkpoint of records already shipped
      x-roles: *machine
      requestBody: {required: true, content: {application/json: {schema: {type: object, required: [note, key], properties: {note: *text, key: *text}}}}}
      responses: *done
  /v1/machine/authority:
    post:
      operationId: askAuthority
      summary: One call of the authority store, for the machine's user. It is Verge's own protocol; other programs use /v1/claim
      x-roles: *machine
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [method]
              properties:
                method: {type: string, enum: [confirm, submit, issue, chain, grant, grants, revoke, approval, approvals, dispatch, dispatches, finish, reconcile, resolve]}
                serial: {type: integer, description: With confirm and submit. Any but the server's gets the code policy_outdated.}
                petition: {<<: *object, description: "The call's door and folders, by which the server judges it again."}
                claim: {<<: *object, description: The call and what the machine's rules demand of it. That can only add to the organisation's demands.}
                id: *name
                kind: {type: string, enum: [grant, approval, dispatch]}
                all: *truth
                grant: *object
                outcome: *object
                filter: *object
      responses:
        "200":
          description: The method's results. A refusal is an answer too.
          content:
            application/json:
              schema:
                type: object
                properties:
                  refusal: {type: object, required: [message], properties: {kinds: *texts, message: *text}}
                  status: {type: string, enum: [ready, claimed, waiting, joined, replayed]}
                  asked: *truth
                  id: *text
                  grants: {type: array, items: *Grant}
                  approvals: {type: array, items: *Approval}
                  dispatches: {type: array, items: *object}
        default: *error
