package testenv

import (
	"fmt"
	"strings"
)

// ManyRules returns a settings file with n rules, half of them allows of commands and
// half denies of files, for benchmarks of how time grows.
func ManyRules(n int) string {
	allow, deny := make([]string, n/2), make([]string, n/2)
	for i := range n / 2 {
		allow[i], deny[i] = fmt.Sprintf(`"Bash(tool%d run *)"`, i), fmt.Sprintf(`"Read(./d%d/**/*.key)"`, i)
	}
	return `{"permissions": {"allow": [` + strings.Join(allow, ",\n") + `], "deny": [` + strings.Join(deny, ",\n") + `]}}`
}
