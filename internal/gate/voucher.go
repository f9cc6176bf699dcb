package gate

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/agents"
	"github.com/verge/verge/internal/authority"
	"github.com/verge/verge/internal/exact"
	"github.com/verge/verge/internal/session"
	"github.com/verge/verge/internal/tool"
	"github.com/verge/verge/internal/watch"
)

// voucherLife is how long a person may take over the client's prompt.
const voucherLife = 12 * time.Hour

// voucher is the hook's word to a gateway behind it, so that a person is asked
// once for a call that crosses both.
//
// A client does not tell its hook how a prompt was answered. But it sends the call
// only after a yes, so the call's arrival is the answer, provided that it comes from
// the client itself: the agent knows the id and arguments of a declined call too.
type voucher struct {
	Version int `json:"version"`
	// Client is the id of the process that ran the hook.
	Client int `json:"client"`
	// Tool is as the client names it.
	Tool    string      `json:"tool"`
	Session string      `json:"session"`
	Call    string      `json:"call"`
	Agent   string      `json:"agent"`
	Mode    action.Mode `json:"mode"`
	Since   time.Time   `json:"since"`
	// Asked is set if a person had to say yes, and Approvals are the demands that they met.
	Asked     bool              `json:"asked"`
	Approvals []action.Approval `json:"approvals"`
	// Approval is the one that the hook used, by which a team server checks that.
	Approval string `json:"approval,omitzero"`
}

func (s *shared) voucherFolder() string { return filepath.Join(s.places.State, "vouchers") }

// glance is whether the folder of vouchers was empty in an epoch.
type glance struct {
	epoch watch.Epoch
	empty bool
}

// noVouchers spares a busy gateway with no hook in front of it the search for a voucher.
func (s *shared) noVouchers(epoch watch.Epoch) bool {
	if epoch == 0 {
		return false
	}
	last := s.vouchers.Load()
	if last == nil || !epoch.Covers(last.epoch) {
		entries, err := os.ReadDir(s.voucherFolder())
		last = &glance{epoch, err == nil && len(entries) == 0}
		s.vouchers.Store(last)
	}
	return last.empty
}

// voucherPath names the file by the call's id and arguments, so that no other
// call finds it. It is empty for a call that can have no voucher.
//
// Only Claude Code tells a server the id. For other clients the end of the tool's name
// stands in: their hook sees every call first, and renews or withdraws the voucher.
func (s *shared) voucherPath(call action.Call) string {
	if call.ID == "" && call.Client == "claude" || !strings.HasPrefix(call.Tool, "mcp__") {
		return ""
	}
	// Without a gateway there is no folder, and a hook pays one stat.
	if _, err := os.Stat(s.voucherFolder()); err != nil {
		return ""
	}
	arguments, err := exact.Parse(call.Input)
	if err != nil {
		return ""
	}
	key := call.ID + "\x00"
	if call.ID == "" || agents.Named(call.Client) != nil {
		folded := tool.Fold(call.Tool)
		key = "\x00" + folded[strings.LastIndexByte(folded, '_'):]
	}
	sum := sha256.Sum256(arguments.AppendJSON([]byte(key)))
	return filepath.Join(s.voucherFolder(), hex.EncodeToString(sum[:]))
}

// ExpectHooks tells hooks that a gateway is behind them, and clears away what they
// left for calls that never came.
func (g *Gate) ExpectHooks() error {
	sweep(g.voucherFolder(), voucherLife)
	return os.MkdirAll(g.voucherFolder(), 0o700)
}

// vouch leaves a voucher for a call that the client may now send. Without one the
// gateway only asks again, so a failure stops nothing.
func (g *Gate) vouch(t *Ticket) {
	verdict := t.Decision.Verdict
	if t.echo {
		return // the call's first hook has left one
	}
	if t.Status != authority.Claimed || verdict == action.Deny || t.cause != nil || t.Call.Grant != "" {
		g.dropVoucher(t.Call)
		return
	}
	path := g.voucherPath(t.Call)
	if path == "" {
		return
	}
	client, err := session.Client()
	if err != nil {
		return
	}
	v := voucher{Version: 1, Client: client.ID, Tool: t.Call.Tool, Session: t.Call.Session, Call: t.Call.ID, Agent: t.Call.Agent, Mode: t.Call.Mode, Since: g.options.Now()}
	if v.Asked = verdict == action.Ask || t.Approval != nil; t.Approval != nil {
		v.Approvals, v.Approval = t.Decision.Needs.Approvals, t.Approval.ID
	}
	if data, err := json.Marshal(v); err == nil {
		_ = os.WriteFile(path, data, 0o600)
	}
}

// dropVoucher removes the voucher of a call that has ended.
func (s *shared) dropVoucher(call action.Call) {
	if path := s.voucherPath(call); path != "" {
		_ = forget(path) // it serves only the client, which has no more use for it
	}
}

// redeem takes the call's voucher, if it has one, and gives the call what the hook
// knew of it.
func (g *Gate) redeem(ctx context.Context, call *action.Call, from func(pid int) bool, epoch watch.Epoch) *voucher {
	if from == nil || g.noVouchers(epoch) {
		return nil
	}
	path := g.voucherPath(*call)
	if path == "" {
		return nil
	}
	var v voucher
	data, err := os.ReadFile(path)
	if err != nil || json.Unmarshal(data, &v) != nil || v.Version != 1 || g.options.Now().Sub(v.Since) > voucherLife || !from(v.Client) {
		return nil
	}
	// The client may know the server by another name, but not the tool.
	name := strings.TrimPrefix(call.Tool, tool.MCPName(call.Server, ""))
	// One that sends no id also respells the name, and may hide where the server's part ends.
	respelled := call.ID == "" && strings.HasSuffix(tool.Fold(v.Tool), "_"+tool.Fold(name))
	if v.Tool != call.Tool && !strings.HasSuffix(v.Tool, "__"+name) && !respelled {
		return nil
	}
	if os.Remove(path) != nil { // of two calls, only one can remove it
		return nil
	}
	if call.Session, call.ID, call.Mode = v.Session, cmp.Or(call.ID, v.Call), v.Mode; call.Grant == "" {
		call.Agent = v.Agent
	}
	if v.Tool == call.Tool { // under another name, the hook's budgets may be none of the gateway's
		g.takeOver(ctx, *call)
	}
	return &v
}

// takeOver gives back what the hook has claimed for a call, which is about to claim
// for itself. If that fails the call counts twice, which errs on the safe side.
func (g *Gate) takeOver(ctx context.Context, call action.Call) {
	e, _ := readExpected(g.expectedPath(call, ""))
	if e == nil || e.Trail.Dispatch == "" {
		return
	}
	dispatch := e.Trail.Dispatch
	// First keep the Post event from counting it again.
	if e.Trail.Dispatch = ""; g.saveExpected(call, *e) != nil {
		return
	}
	_ = g.release(ctx, dispatch, "the gateway took the call over from the hook, and counts it instead")
}

// coverPass lets the client's prompt or mode stand for a rule, as it does at the hook.
func (v *voucher) coverPass(t *Ticket) {
	if v != nil {
		t.recast(action.Pass, action.Allow, "the client let it through, behind Verge's hook")
	}
}

// coverAsk counts the answer that a person has given. The gateway may have rules
// that the hook has not, and their approvers must still be asked.
func (v *voucher) coverAsk(t *Ticket) {
	if v == nil || !v.Asked || t.Decision.Verdict != action.Ask {
		return
	}
	for _, needed := range t.Decision.Needs.Approvals {
		if !slices.ContainsFunc(v.Approvals, func(met action.Approval) bool {
			return met.Quorum == needed.Quorum && slices.Equal(met.Approvers, needed.Approvers) && slices.Equal(met.Evidence, needed.Evidence)
		}) {
			return
		}
	}
	t.recast(action.Ask, action.Allow, "a person said yes when Verge's hook asked")
}
