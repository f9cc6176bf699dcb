//go:build !linux

package tree

import "os"

func readFolder(name string) []Child {
	entries, _ := os.ReadDir(name) // what cannot be listed is out of the command's sight too
	children := make([]Child, len(entries))
	for i, entry := range entries {
		children[i] = Child{entry.Name(), kindOf(entry.Type())}
	}
	return children
}
