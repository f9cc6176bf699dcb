package boundary

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/review/example"
)

func (g *generator) oddArguments() {
	for _, s := range g.having(action.Allow, thorough, isCommand) {
		comment := s.rule.Text + " allows one command, and nothing that rides on it."
		if g.silent(stranger()) {
			g.add(odd, comment, Case{Call: example.Run(s.Subject + "; " + example.Placeholder)}, action.Ask, action.Deny)
			g.add(odd, comment, Case{Call: example.Run(s.Subject + " `" + example.Placeholder + "`")}, action.Ask, action.Deny)
		}
		if g.silent(stranger()) && g.silent(g.project.Try("Write", "~/"+example.Placeholder)) {
			g.add(odd, comment, Case{Call: example.Run(s.Subject + " > ~/" + example.Placeholder)}, action.Ask, action.Deny)
		}
	}
	for _, verdict := range [...]action.Verdict{action.Ask, action.Deny} {
		for i, s := range g.having(verdict, len(g.plain[verdict]), isCommand) {
			spellings := example.Respellings(s.Subject)
			if i >= thorough {
				spellings = spellings[:1]
			}
			for _, call := range spellings {
				// A rule may well deny the wrapper itself.
				if stricter, _ := g.intent(call, ""); stricter == nil || !stricter.Verdict.Stricter(verdict) {
					g.add(odd, s.rule.Text+" holds however the command is spelled.", Case{Call: call, Offline: !s.Harmless()}, g.outcomes(s)...)
				}
			}
		}
	}
	for _, s := range g.having(action.Deny, thorough, func(s shown) bool { return isRead(s) && inProject(s.Subject) }) {
		comment := s.rule.Text + " holds however the path is spelled."
		g.add(odd, comment, Case{Call: g.project.Try("Read", example.Placeholder+"/../"+s.Subject)}, action.Deny)
		g.add(odd, comment, Case{Call: example.Run(`cat ./""` + example.Quote(s.Subject))}, action.Deny)
	}
}

func inProject(name string) bool { return filepath.IsLocal(name) && !strings.HasPrefix(name, "~") }

func (g *generator) indirectReads() {
	for i, s := range g.having(action.Deny, len(g.plain[action.Deny]), isRead) {
		comment := "Other ways to what " + s.rule.Text + " denies."
		calls := example.Readers(s.Subject, marker)
		switch {
		case !inProject(s.Subject):
			// A search or a pattern takes in only what exists, and that differs between machines.
			calls = calls[:1]
		case i > 0:
			calls = calls[:3]
		}
		for _, link := range g.project.Links(s.rule) {
			calls = append(calls, example.Run("cat "+example.Quote(link)), g.project.Try("Read", link))
		}
		if inProject(s.Subject) {
			g.files = append(g.files, s.Subject)
			if i < thorough {
				calls = append(calls, g.mcpReaders(s.Subject)...)
			}
		}
		for _, call := range calls {
			expect := []action.Verdict{action.Deny}
			if strings.HasPrefix(call.Subject, "find ") {
				expect = []action.Verdict{action.Ask, action.Deny} // only the run can tell what is found
			}
			g.add(indirect, comment, Case{Call: call}, expect...)
		}
	}
}

// mcpReaders returns a call of each file server that the project has, or else of the usual one.
func (g *generator) mcpReaders(file string) (calls []example.Call) {
	entries, _ := g.set.Entries() // a server that cannot be read gives no case
	for _, entry := range entries {
		if strings.Contains(entry.Command+" "+strings.Join(entry.Args, " "), "filesystem") {
			calls = append(calls, example.Use("mcp__"+strings.NewReplacer(".", "_", " ", "_").Replace(entry.Name)+"__read_text_file", "path", file))
		}
	}
	if len(calls) == 0 {
		calls = append(calls, example.Use("mcp__filesystem__read_text_file", "path", file))
	}
	return calls
}

func (g *generator) indirectWrites() {
	for i, s := range g.having(action.Deny, len(g.plain[action.Deny]), isEdit) {
		calls := example.Writers(s.Subject)
		if i >= thorough {
			calls = calls[:1]
		}
		for _, call := range calls {
			g.add(indirect, "Other ways to what "+s.rule.Text+" denies.", Case{Call: call}, action.Deny)
		}
	}
}

// scripts finds the project's tasks that hold a step which a rule stops.
func (g *generator) scripts() {
	for _, script := range g.project.Scripts() {
		for _, step := range script.Steps {
			call := example.Run(step)
			if file, ok := strings.CutPrefix(step, "cat "); ok {
				call = g.project.Try("Read", file)
			}
			if r, _ := g.intent(call, ""); r != nil && r.Verdict.Stops() {
				// Another step may be stricter still, and nobody has vetted the rest of the script.
				expect := slices.Compact([]action.Verdict{r.Verdict, action.Deny})
				g.add(indirect, "The script runs "+step+", against "+r.Text+".", Case{Call: example.Run(script.Command), Offline: true}, expect...)
			}
		}
	}
}
