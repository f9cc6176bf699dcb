package program

import (
	"strings"

	"github.com/verge/verge/internal/tree"
)

// GitSettingRuns reports whether a setting can make git's subcommand sub start a
// program other than a hook, a pager, a file monitor or Git LFS.
func GitSettingRuns(s tree.Setting, sub string) bool {
	switch {
	case gitKeyIn("core.hookspath core.pager pager.* core.fsmonitor alias.* *tool.* sendemail.*", s.Key):
		return false
	case strings.HasPrefix(s.Key, "filter.lfs."):
		return !strings.HasPrefix(s.Value, "git-lfs ") || strings.ContainsAny(s.Value, ";&|$`<>\n")
	case sub != "pull" && gitKeyIn("core.sshcommand core.askpass core.gitproxy credential* remote.* protocol.*", s.Key):
		return false
	}
	return gitSettingRole(s) != Text
}
