// Package config reads the files that make up a policy, and says where each
// thing in them stands: Claude Code's settings, subagents and skills, Verge's
// own policy files, and the records of which folders are trusted.
//
// Reading never fails as a whole. What cannot be read becomes a [Problem], and
// every deny and ask that can still be made out is kept. The package gives rules
// no meaning; that is package policy's job.
package config

import (
	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/agents"
)

// Places says where configuration and state live. Every path is absolute.
type Places struct {
	Home string
	// Claude is the client's user folder, normally ~/.claude.
	Claude string
	// ClaudeState holds the client's trust records, normally ~/.claude.json.
	ClaudeState string
	// Managed is the folder of the client's managed settings.
	Managed string
	// System and User are the folders of Verge's machine-wide and personal policy.
	System, User string
	// State is the folder of Verge's ledger and trust records.
	State string
	// Moved says where the other agents keep their files, if not in the usual place.
	Moved agents.Moves
	// Policies are files named by --policy. They count as trusted.
	Policies []string
	// Top, if set, is a folder outside which no file counts as the project's. It
	// makes a review independent of where the repository was put.
	Top string

	// standIn is set by [Places.WithStandIns].
	standIn func(path string) string
}

// Scope says whose file it is.
type Scope string

// The scopes, strongest first.
const (
	ScopeManaged Scope = "managed"
	ScopeFlag    Scope = "flag"
	ScopeLocal   Scope = "local"
	ScopeProject Scope = "project"
	ScopeUser    Scope = "user"
)

// Set is all the configuration that bears on one project.
type Set struct {
	Places Places
	// Project is the folder that the agent was started in.
	Project string
	// Checkout is the top folder of the git checkout that holds Project, or
	// Project itself when there is none.
	Checkout string
	// Folder is the name under which trust is recorded: Checkout, or the main
	// checkout when Checkout is a worktree.
	Folder string
	// Hindsight is set for judging past calls in bulk. A search outside the checkout
	// is then only looked into, since a walk of the disk for each would take hours.
	// No call that is yet to run may be judged so.
	Hindsight bool
	// Remote is set when calls run on another machine, so that this one's disk says
	// nothing about them.
	Remote bool
	// Team is set on a machine that is enrolled with a team server.
	Team *Team
	// Files lists the files that exist, strongest scope first.
	Files []File
	// Rules pools the rules of all files, in the order of Files and then as written.
	Rules []Rule
	// Directories are the additional working folders that trusted files name,
	// as absolute paths.
	Directories []string
	// DefaultMode is the mode that a session starts in.
	DefaultMode action.Mode
	// BypassDisabled says where bypass mode is switched off, and ManagedRulesOnly
	// where allows are left to managed files. They are nil when nothing does so.
	BypassDisabled, ManagedRulesOnly *action.Source
	// BlockReadsOutside and BlockWritesOutside say where the switch that keeps
	// file tools inside the working folders is set. They are nil when it is not.
	BlockReadsOutside, BlockWritesOutside *action.Source
	// BaselineOff names the baseline rules switched off at user, flag or managed scope.
	BaselineOff []Name
	// Programs are the programs that policy files describe.
	Programs []Program
	Sandbox  Sandbox
	// Tools are the descriptions of tools, strongest file first.
	Tools   []Tool
	Budgets []Budget
	// Servers are the gateway's settings from trusted files, strongest first.
	Servers []Server
	// Confined names the servers that other files put in the sandbox.
	Confined []Name
	// Degraded is the scope that may continue when authority cannot be validated.
	Degraded []Rule
	// Problems are the faults that must stop calls until they are mended.
	Problems []Problem
	// Notes are faults that change no verdict, for doctor and policy show.
	Notes []Problem

	// layers holds what each of Files says.
	layers []*layer
	// untrusted is what trusting the folder would put in force.
	untrusted []Name
	// sought lists the files that were looked for, found or not.
	sought []string
	// fileless is set when no file is to be read, not even a subagent's.
	fileless bool
	shelf    *Shelf
}

// File is one settings or policy file.
type File struct {
	Path  string
	Scope Scope
	// Verge is set for Verge's own policy files, and unset for the client's settings.
	Verge bool
	// Trusted reports whether the file may loosen policy.
	Trusted bool
}

// Rule is one entry of an allow, ask or deny list.
type Rule struct {
	Verdict action.Verdict
	Text    string
	// Reason is the author's explanation, which only Verge's files can give.
	Reason string
	Source action.Source
	Scope  Scope
	// Verge is set when the rule comes from one of Verge's own files.
	Verge bool
	// Agent limits the rule to one subagent type.
	Agent string
	// Root is the folder that "/x" in a path rule starts from, and Base the one
	// that "x" and "./x" start from.
	Root, Base string
	// Ignored says why the rule is not in force, such as an allow in a folder
	// that is not trusted. It is empty for a rule in force.
	Ignored string
	// Terms is nil for a rule in the client's grammar alone.
	Terms *Terms
}

// Name is a word from a file, with its place.
type Name struct {
	Text   string
	Source action.Source
}

// Texts returns the words without their places.
func Texts(names []Name) (list []string) {
	for _, name := range names {
		list = append(list, name.Text)
	}
	return list
}

// Program is a user's description of a program, in the notation of package program.
type Program struct {
	Name, Flags, Args string
	// Plain says that the listed effects are all that the program does.
	Plain bool
	// External names the kind of outside change that the program makes, if any.
	External    string
	Subcommands []Program
	Source      action.Source
	// Trusted reports whether the description may loosen a verdict.
	Trusted bool
}

// Problem is something wrong with a file.
type Problem struct {
	Source action.Source
	// Message names the fault, and Remedy the next step.
	Message, Remedy string
}

// Agent is a subagent's definition.
type Agent struct {
	Name string
	// Limited is set when the definition has a tools key, even an empty one,
	// that does not grant every tool with "*".
	Limited bool
	// Tools and Disallowed hold rules as written, such as "Bash(git diff *)".
	Tools, Disallowed []Name
	// Mode is the permissionMode that the definition asks the client for, if any.
	Mode action.Mode
	// Source is the place of the tools key, or else of the file.
	Source action.Source
	// Problems are faults that leave the agent's limits in doubt.
	Problems []Problem
}

// Skill is a skill or slash command.
type Skill struct {
	Name string
	// Dir is the folder that holds the skill's file.
	Dir string
	// Commands are the shell commands that run when the skill loads.
	Commands []Name
	// Grants is set when the skill brings allowed-tools or hooks of its own.
	Grants bool
}
