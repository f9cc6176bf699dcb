// Package setup installs Verge as a hook of Claude Code and of the other coding
// agents, removes it again, and checks that it works.
//
// A change is first planned, so that a person can read it, and then applied.
// Applying replaces each file in one step, and touches the settings last: a
// hook whose program is missing would block every call.
package setup

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/hook"
	"github.com/verge/verge/internal/redact"
	"github.com/verge/verge/internal/session"
)

// Target says where one installation lives.
type Target struct {
	// Settings is the client's file that names the hook.
	Settings string
	// Dir is Verge's own folder, for the program, backups and receipts.
	Dir string
	// Link is a name for the program in a folder that is usually on PATH.
	Link string
	// Args are the hook's arguments.
	Args []string
	// Managed is set when the installation serves every user of the machine.
	Managed bool
}

// ForUser returns the installation of the user whose places these are.
func ForUser(places config.Places) Target {
	return Target{
		Settings: filepath.Join(places.Claude, "settings.json"),
		Dir:      filepath.Join(places.Home, ".local", "share", "verge"),
		Link:     filepath.Join(places.Home, ".local", "bin", executable("verge")),
		Args:     hook.Args(places),
	}
}

// ForMachine returns the managed installation, which only an administrator can
// change.
func ForMachine(places config.Places) Target {
	t := Target{
		Settings: filepath.Join(places.Managed, "managed-settings.json"),
		Dir:      "/opt/verge",
		Link:     "/usr/local/bin/verge",
		Args:     hook.SharedArgs(),
		Managed:  true,
	}
	if runtime.GOOS == "windows" {
		t.Dir, t.Link = filepath.Join(places.Managed, "verge"), ""
	}
	return t
}

// Program returns the path of the installed program.
func (t Target) Program() string { return filepath.Join(t.Dir, "bin", executable("verge")) }

// SlimHook returns the path of the program that is only a hook.
func (t Target) SlimHook() string { return filepath.Join(t.Dir, "bin", executable(slimName)) }

// Prefix returns the path of the link by which the program is the client's shell prefix.
func (t Target) Prefix() string { return filepath.Join(t.Dir, "bin", session.PrefixName) }

func executable(name string) string {
	if runtime.GOOS == "windows" {
		return name + ".exe"
	}
	return name
}

// modes returns the permissions of a new settings file and of a new folder.
// Settings can hold keys, but managed ones are useless unless all can read them.
func (t Target) modes() (file, folder os.FileMode) {
	if t.Managed {
		return 0o644, 0o755
	}
	return 0o600, 0o700
}

// Plan is a change that has not been made yet.
type Plan struct {
	Target
	// Backup is where the present settings will be kept. It is empty when there
	// are none, or they stay as they are.
	Backup string
	// CopyProgram and MakeLink say whether those will be written.
	CopyProgram, MakeLink bool
	// LinksTo is the system's program, if the installation links to it and holds no copy.
	LinksTo string
	// Own is set when Settings is a script of Verge's, and no file of the user's.
	Own bool

	before, after content
	install       Install
	// steps say in words what the change does.
	steps []string
	// receipt is to be written after an install; nil removes it.
	receipt *receipt
	// dropFolders came with the installation, and are listed from the inside out.
	dropFolders []string
}

// ChangesSettings reports whether the settings file will change.
func (p *Plan) ChangesSettings() bool { return !p.before.equal(p.after) }

// RemovesSettings reports whether the settings file will be deleted.
func (p *Plan) RemovesSettings() bool { return p.before.exists && !p.after.exists }

// Empty reports whether there is nothing to do.
func (p *Plan) Empty() bool { return !p.ChangesSettings() && !p.CopyProgram && !p.MakeLink }

// Diff returns the change to the settings as the hunks of a unified diff,
// without the keys that the lines around it may hold.
func (p *Plan) Diff() string {
	_, hunks, _ := strings.Cut(string(diff.Diff("before", p.before.data, "after", p.after.data)), "+++ after\n")
	return redact.Text(hunks)
}

// Install says what to install.
type Install struct {
	// Program is all of Verge. Hook is the slim hook of the same version, or nil.
	Program, Hook []byte
	// Origin is the file that Program was read from, unless it was built for the occasion.
	Origin string
	// Confine sends every command through the sandbox, unless the settings name
	// a shell prefix of the user's own.
	Confine bool
}

// PlanInstall plans to put the programs in their stable place, and to name them
// in the settings.
func PlanInstall(t Target, in Install) (*Plan, error) {
	p, doc, err := begin(t)
	if err != nil {
		return nil, err
	}
	command, prefix := t.hookProgram(in), ""
	if in.Confine && hook.IsPrefix(t.Prefix()) {
		prefix = t.Prefix()
	}
	if err := errors.Join(doc.install(newHandler(command, t.Args)), doc.setPrefix(prefix)); err != nil {
		return nil, fmt.Errorf("%s: %w; mend it and try again", t.Settings, err)
	}
	p.after = content{exists: true, data: doc.bytes()}
	if err := config.CheckSize(p.after.data); err != nil {
		return nil, fmt.Errorf("%s was left alone: with the hook %w, and Claude Code would skip it; make it smaller and try again", t.Settings, err)
	}
	p.planBackup()
	p.noteClaudeSteps()

	p.receipt = &receipt{Version: receiptVersion, Settings: t.Settings, Written: digest(p.after.data), Backup: p.Backup}
	if earlier, ok := t.receiptFor(p.before); ok {
		// Only Verge has changed the file, so the first original still stands.
		p.receipt.Backup, p.receipt.NewFolder = earlier.Backup, earlier.NewFolder
		p.receipt.Replaced = digest(p.before.data)
	} else {
		// A run that was killed may have made the folder.
		p.receipt.NewFolder = isFree(filepath.Dir(t.Settings)) || earlier.NewFolder && !p.before.exists
	}

	p.planPrograms(in)
	return p, nil
}

// hookProgram returns the program that clients are to run as their hook.
func (t Target) hookProgram(in Install) string {
	if in.Hook != nil {
		return t.SlimHook()
	}
	return t.Program()
}

func (p *Plan) planPrograms(in Install) {
	t := p.Target
	p.install = in
	if isSystems(in.Origin) {
		p.LinksTo = in.Origin
	}
	p.CopyProgram = slices.ContainsFunc(p.placements(), placement.pending) || in.Confine && !t.hasPrefix()
	p.MakeLink = t.Link != "" && p.LinksTo == "" && isFree(t.Link)
}

// PlanUninstall plans to take Verge's entries out of the settings. If nothing
// else has changed the file since the installation, it becomes what it was.
//
// The program stays, because a running session keeps its hook and would block
// every call without it.
func PlanUninstall(t Target) (*Plan, error) {
	p, doc, err := begin(t)
	if err != nil {
		return nil, err
	}
	p.after = without(doc, p.before)
	if r, ok := t.receiptFor(p.before); ok {
		if r.Backup == "" {
			if p.after = (content{}); r.NewFolder {
				p.dropFolders = []string{filepath.Dir(t.Settings)}
			}
		} else if original, doc, ok := t.readBackup(r.Backup); ok {
			// The original may hold entries of an earlier installation.
			p.after = without(doc, original)
		}
	}
	p.planBackup()
	p.noteClaudeSteps()
	return p, nil
}

// without returns original, of which doc is the parsed form, less Verge's entries.
func without(doc *document, original content) content {
	parsed := doc.bytes()
	doc.uninstall()
	if data := doc.bytes(); !bytes.Equal(data, parsed) {
		return content{exists: true, data: data}
	}
	return original
}

// begin reads the settings, and refuses a file that the client would drop:
// a hook in it would never run.
func begin(t Target) (*Plan, *document, error) {
	if problems := config.ReadSettings(t.Settings).Problems; len(problems) > 0 {
		var errs []error
		for _, problem := range problems {
			errs = append(errs, errors.New(hook.Describe(problem)))
		}
		return nil, nil, fmt.Errorf("the settings have an error, so nothing was changed\n%w", errors.Join(errs...))
	}
	before, err := readContent(t.Settings)
	if err != nil {
		return nil, nil, err
	}
	doc, err := parseDocument(before.data)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w; mend it and try again", t.Settings, err)
	}
	return &Plan{Target: t, before: before}, doc, nil
}

func (p *Plan) planBackup() {
	if p.before.exists && p.ChangesSettings() {
		p.Backup = p.backupPath(p.before.data)
	}
}

// Apply makes the change. It refuses if the settings have changed since the plan.
func (p *Plan) Apply() error {
	fileMode, folderMode := p.modes()
	if p.CopyProgram {
		if err := p.copyPrograms(); err != nil {
			return err
		}
		p.noteOrigin()
	}
	if p.MakeLink {
		// The link is a convenience, and no reason to go without the hook.
		p.MakeLink = makeFolder(filepath.Dir(p.Link), 0o755) == nil && os.Symlink(p.Program(), p.Link) == nil
	}
	if !p.ChangesSettings() {
		return nil
	}
	if now, err := readContent(p.Settings); err != nil {
		return err
	} else if p.Own && now.equal(p.after) && p.receipt == nil {
		return nil // another agent's plan has written it
	} else if !now.equal(p.before) {
		return fmt.Errorf("%s has changed in the meantime and was left alone; run the command again", p.Settings)
	}
	if p.Backup != "" {
		if err := writeFile(p.Backup, p.before.data, 0o600, folderMode); err != nil {
			return err
		}
	}
	if p.receipt != nil {
		if err := p.writeReceipt(p.receipt); err != nil {
			return err
		}
	}
	if err := replaceSettings(p.Settings, p.after, fileMode, folderMode); err != nil {
		return err
	}
	if p.receipt == nil {
		p.forget(p.dropFolders)
	}
	return nil
}
