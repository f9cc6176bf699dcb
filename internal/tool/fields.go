package tool

import "github.com/verge/verge/internal/policy"

// Fields returns the top-level members of a tool's input.
func Fields(input []byte) (policy.Fields, error) {
	in, err := parseInput(input, false)
	return in.fields, err
}
