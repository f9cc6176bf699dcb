package config

import "github.com/verge/verge/internal/action"

// checkSettings records the values over which Claude Code drops a file.
func (l *layer) checkSettings(root *node) {
	if mode := root.get("permissions").get("defaultMode"); mode != nil {
		if _, ok := action.ParseMode(mode.str()); !ok {
			l.void(mode.at, "permissions.defaultMode is not a mode", "Correct or remove the value.")
		}
	}
}
