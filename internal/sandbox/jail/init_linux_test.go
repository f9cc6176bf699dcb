package jail

import (
	"strings"
	"testing"
)

// TestMain has called Main, so this binary is a sound init even if the guard fails.
// The test must not be parallel, since it takes the guard from all others.
func TestRefusesWithoutMain(t *testing.T) {
	if !mainReturned.Swap(false) {
		t.Error("Main left no mark")
	}
	defer mainReturned.Store(true)
	if _, err := Run(Spec{Command: []string{"true"}, Dir: "/"}); err == nil || !strings.Contains(err.Error(), noMain) {
		t.Errorf("Run gave %v", err)
	}
	if s := Probe(); s.Weak || s.Rules || s.Strict || s.Why != noMain {
		t.Errorf("Probe gave %+v", s)
	}
}
