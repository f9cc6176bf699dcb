// Package judge checks package shell against real Bash. It holds only tests.
//
// A seeded generator composes command lines. Each is analysed, and then run on
// a dummy tree in a sandbox, under strace. Whatever really happened must have
// been predicted, unless the analysis said that it does not know. The judge
// shares no logic with the analyser: it learns what happened from the kernel.
// docs/testing.md has the commands and the exemptions.
package judge
