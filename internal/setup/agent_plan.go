package setup

import (
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
)

// AgentPlan is a change to one agent's files that has not been made yet.
type AgentPlan struct {
	Agent Agent
	// Files are those that change, in the order in which they are written.
	Files   []*Plan
	Servers []ServerChange
	// Note says what else the user agrees to.
	Note string
}

// Apply makes the change, one file at a time.
func (p *AgentPlan) Apply() error {
	for _, file := range p.Files {
		if err := file.Apply(); err != nil {
			return err
		}
	}
	return nil
}

// change is one file under edit.
type change struct {
	plan *Plan
	// text is nil for a file that is wholly Verge's, whose content goes in plan.after.
	text *text
	// opened is the text before the edits.
	opened string
	// receipt is the stored one. It is fresh if only Verge has changed the file since.
	receipt       receipt
	stored, fresh bool
	err           error
}

// openWhole starts a change that replaces or deletes a file.
func (a Agent) openWhole(path string) *change {
	c := &change{plan: &Plan{Target: a.target}}
	c.plan.Settings = path
	c.plan.before, c.err = readContent(path)
	c.plan.after = c.plan.before
	kept, err := readContent(c.plan.receiptPath())
	if c.stored = err == nil && json.Unmarshal(kept.data, &c.receipt) == nil && c.receipt.Version == receiptVersion; !c.stored {
		c.receipt = receipt{}
	}
	c.fresh = c.stored && c.receipt.describes(c.plan.before)
	return c
}

// open starts an edit of a JSON or TOML file, which need not exist.
func (a Agent) open(path string) *change {
	c := a.openWhole(path)
	c.text = parseText(path, c.plan.before)
	c.opened = c.text.data
	return c
}

// reopen is open for the way back. If only Verge has changed the file, the edit starts
// from the original, which may still hold entries of an earlier installation.
func (a Agent) reopen(path string) *change {
	c := a.open(path)
	if original, ok := c.original(); ok && c.fresh {
		c.plan.after, c.text = original, parseText(path, original)
		c.opened = c.text.data
	}
	return c
}

// original returns the file as it was before the installation, if that is known.
func (c *change) original() (content, bool) {
	if c.receipt.Backup == "" {
		return content{}, c.stored
	}
	backup, err := readContent(c.receipt.Backup)
	return backup, err == nil && backup.exists && c.plan.backupPath(backup.data) == c.receipt.Backup
}

// settle turns changes into a plan. Those of an installation get receipts.
func (a Agent) settle(installing bool, changes ...*change) (*AgentPlan, error) {
	plan := &AgentPlan{Agent: a}
	var folders []string
	for _, c := range changes {
		p, r := c.plan, c.receipt
		if c.text != nil {
			if c.err = errors.Join(c.err, c.text.err); c.text.data != c.opened {
				p.after = c.text.content()
			}
		}
		if c.err != nil {
			return nil, c.err
		}
		if !p.ChangesSettings() {
			continue
		}
		p.planBackup()
		plan.Files = append(plan.Files, p)
		if !installing {
			// A folder that came with one file may be empty only once a later one is gone.
			folders = slices.Concat(r.Folders, folders)
			p.dropFolders = folders
			continue
		}
		// Damage to a file of Verge's own is no original to go back to.
		if !c.fresh && (c.text != nil || !c.stored) {
			r.Backup = p.Backup
		}
		for dir := filepath.Dir(p.Settings); isFree(dir) && !slices.Contains(c.receipt.Folders, dir); dir = filepath.Dir(dir) {
			r.Folders = append(r.Folders, dir)
		}
		r.Version, r.Settings, r.Written = receiptVersion, p.Settings, digest(p.after.data)
		if r.Replaced = ""; c.fresh {
			r.Replaced = digest(p.before.data)
		}
		p.receipt = &r
	}
	return plan, nil
}

// PlanProgram plans to put the programs in their stable place, and no more.
func PlanProgram(t Target, in Install) *Plan {
	p := &Plan{Target: t}
	p.planPrograms(in)
	return p
}

// PlanInstall plans to make the installed program the agent's hook, failing closed.
func (a Agent) PlanInstall(in Install) (*AgentPlan, error) {
	if runtime.GOOS == "windows" {
		return nil, fmt.Errorf("on Windows, Verge cannot set up %s; use WSL", a.Title)
	}
	argv, path := a.argv(a.target.hookProgram(in)), a.hookFile(a.target.Managed)
	if a.entry == nil {
		return a.settle(true, a.addPlugin(path, argv)...)
	}
	hooks := a.open(path)
	hooks.plan.steps = []string{"set up Verge's hook"}
	changes := a.eachNeed(hooks, a.open, func(c *change, n need, key []string) {
		if !c.text.root.Get(key...).Exists() {
			c.text.set(key, n.value)
			c.receipt.Added = append(c.receipt.Added, n.key)
			c.plan.steps = append(c.plan.steps, "set "+n.key+" to "+n.value)
		}
	})
	a.addEntries(hooks.text, argv)
	var note string
	if a.companions != nil && !a.target.Managed {
		changes, note = append(changes, a.companions(a, hooks, a.open)...), a.note
	}
	plan, err := a.settle(true, changes...)
	if err != nil {
		return nil, err
	}
	plan.Note = note
	if guard := a.openWhole(filepath.Join(filepath.Dir(argv[0]), guardName)); a.refusal != "" && string(guard.plan.before.data) != guardScript {
		guard.plan.after, guard.plan.Own = content{exists: true, data: []byte(guardScript)}, true
		plan.Files = slices.Insert(plan.Files, 0, guard.plan)
	}
	return plan, nil
}

// eachNeed visits the agent's needs, and returns hooks and the other files that they are in.
func (a Agent) eachNeed(hooks *change, open func(string) *change, visit func(c *change, n need, key []string)) []*change {
	changes := []*change{hooks}
	for _, n := range a.needs {
		if n.managedOnly && !a.target.Managed {
			continue
		}
		c := hooks
		if n.file != "" {
			c = open(filepath.Join(filepath.Dir(hooks.plan.Settings), n.file))
			changes = append(changes, c)
		}
		visit(c, n, strings.Split(n.key, "."))
	}
	return changes
}

// PlanUninstall plans to take out the hook, and to restore the servers that were
// wrapped. A file that only Verge has changed becomes what it was.
func (a Agent) PlanUninstall() (*AgentPlan, error) {
	var changes []*change
	open := func(path string) *change {
		at := slices.IndexFunc(changes, func(c *change) bool { return c.plan.Settings == path })
		if at < 0 {
			at, changes = len(changes), append(changes, a.reopen(path))
		}
		return changes[at]
	}
	if path := a.hookFile(a.target.Managed); a.entry == nil {
		plugin := a.removePlugin(path, open)
		changes = append(changes, plugin)
	} else {
		hooks := open(path)
		hooks.plan.steps = []string{"take out Verge's entries"}
		for _, event := range a.Events() {
			a.removeEntries(hooks.text, event)
		}
		a.eachNeed(hooks, open, func(c *change, n need, key []string) {
			// Entries that the user has added since need the same.
			used := !n.managedOnly && len(c.text.root.Get("hooks").Members()) > 0
			if slices.Contains(c.receipt.Added, n.key) && c.text.raw(key...) == n.value && !used {
				c.text.prune(key...)
			}
		})
		if a.companions != nil && !a.target.Managed {
			a.companions(a, hooks, open)
		}
	}
	var servers []ServerChange
	for _, path := range a.serverFiles() {
		servers = append(servers, a.unwrap(open(path))...)
	}
	// A broken file that Verge has no part in is no obstacle.
	changes = slices.DeleteFunc(changes, func(c *change) bool {
		return c.text != nil && c.text.err != nil && !c.stored && !strings.Contains(string(c.plan.before.data), " hook "+a.Name)
	})
	plan, err := a.settle(false, changes...)
	if err == nil {
		plan.Servers = servers
	}
	return plan, err
}
