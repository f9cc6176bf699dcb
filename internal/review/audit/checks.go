package audit

import "slices"

// Check is one entry of a family's table.
type Check struct {
	ID string
	// Level is that of the check's findings, unless one sets its own.
	Level Level
	// CI, if set, is the most that a finding counts for under the CI profile.
	CI Level
	// Title is one line in lower case, without a full stop. Why and Fix are
	// sentences, which also make the check's entry in docs/checks.md.
	Title, Why, Fix string
	// Run returns the findings. One function may serve several entries: it sets ID
	// on the findings of the others, and their Run is nil.
	Run func(*Subject) []Finding
}

// Family is a table of checks on one subject.
type Family struct {
	Name   string
	Checks []Check
}

// Families returns every table, in the order of the manual.
func Families() []Family {
	return []Family{
		{"Files", fileChecks},
		{"Rules that do nothing", ruleChecks},
		{"Wide grants", allowChecks},
		{"Secrets", secretChecks},
		{"Modes and sandbox", modeChecks},
		{"MCP servers", mcpChecks},
		{"Hooks", hookChecks},
		{"Subagents", agentChecks},
		{"Skills, commands and plugins", skillChecks},
		{"Instructions", proseChecks},
		{"CI and application code", ciChecks},
		{"The audit itself", ownChecks},
	}
}

// Checks returns the entries of all tables.
func Checks() []Check {
	var tables [][]Check
	for _, family := range Families() {
		tables = append(tables, family.Checks)
	}
	return slices.Concat(tables...)
}

// Lookup returns the check with an id.
func Lookup(id string) (Check, bool) {
	for _, family := range Families() {
		if i := slices.IndexFunc(family.Checks, func(c Check) bool { return c.ID == id }); i >= 0 {
			return family.Checks[i], true
		}
	}
	return Check{}, false
}

// ownChecks are the findings that the runner and the waivers make.
var ownChecks = []Check{
	{
		ID: "audit-incomplete", Level: High, Title: "a check could not finish",
		Why: "What the check looks for may be there unreported, so the audit cannot pass.",
		Fix: "Report this as a fault in Verge, with the message. A waiver lets a build go on meanwhile.",
	},
	{
		ID: "waiver-invalid", Level: High, Title: "the waivers or the baseline cannot be read",
		Why: "Nobody can tell what the file was meant to excuse, so it excuses nothing.",
		Fix: "Mend the file at the place shown.",
	},
	{
		ID: "waiver-expired", Level: Medium, Title: "a waiver has expired",
		Why: "Its findings count again.",
		Fix: "Mend the findings, or have the owner set a new date.",
	},
	{
		ID: "waiver-unused", Level: Medium, Title: "a waiver excuses nothing",
		Why: "It would hide the fault if that came back.",
		Fix: "Delete the waiver.",
	},
}
