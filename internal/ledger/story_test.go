package ledger

import (
	"slices"
	"testing"

	"github.com/verge/verge/internal/action"
)

func TestStoryFollowsAnApprovalToItsRetry(t *testing.T) {
	dir := t.TempDir()
	var want []string
	add := func(kind Kind, call string, trail Trail) string {
		trail.Chain = []string{"gchild000", "gparent00"}
		r := Step(kind, action.Call{Session: "s", ID: call}, "/p", Result{}).On(trail, "")
		must(t, Append(dir, r))
		return r.ID
	}
	want = append(want, add(KindDecision, "c1", Trail{Action: "xfirst", Approval: "aonetwothree"}))
	add(KindDecision, "c2", Trail{Action: "xother", Approval: "aonetwofour"})
	want = append(want,
		add(KindApproval, "", Trail{Approval: "aonetwothree"}),
		add(KindIntent, "c3", Trail{Action: "xretry", Approval: "aonetwothree", Dispatch: "dispatched"}),
		add(KindOutcome, "c3", Trail{}),
		add(KindReconciliation, "", Trail{Dispatch: "dispatched"}))
	for _, id := range append([]string{"xfirst", "xretry", "aonetwot", "dispatched", "c3"}, want...) {
		story, _, err := Story(dir, id)
		must(t, err)
		var got []string
		for _, r := range story {
			got = append(got, r.ID)
		}
		if !slices.Equal(got, want) {
			t.Errorf("Story(%q) = %q, want %q", id, got, want)
		}
	}
	if _, _, err := Story(dir, "aonetwo"); err == nil {
		t.Error("an ambiguous id was taken")
	}
	for _, id := range []string{"gparen", "gparent00andtherest"} {
		if _, grant, err := Story(dir, id); grant != "gparent00" || err != nil {
			t.Errorf("Story(%q) names the grant %q: %v", id, grant, err)
		}
	}
}
