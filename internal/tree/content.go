package tree

import (
	"io"
	"os"

	"github.com/verge/verge/internal/word"
)

// Snapshot returns a node from which [View.Content] gives what the regular file
// at the absolute path name holds at this point of the command line.
func (v *View) Snapshot(name string) (Node, bool) {
	place, _ := v.Resolve(name, true) // a loop is Missing
	if place.Kind != File {
		return Node{}, false
	}
	node := v.Node(place.Real)
	if _, made := v.Made(place.Real); !made && node.From == "" && node.Text == "" {
		node.From = place.Real
	}
	return node, true
}

// Content returns the text of a snapshot. It holds placeholders where the command
// line writes something computed, and in place of what lies past limit bytes.
func (v *View) Content(node Node, limit int) (string, bool) {
	if node.From == "" || v.onDisk(node.From).Kind != File {
		return node.Text, true
	}
	file, err := os.Open(node.From)
	if err != nil {
		return "", false
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, int64(limit)+1))
	if len(data) > limit {
		return word.Literal(string(data[:limit])) + word.Many, true
	}
	return word.Literal(string(data)) + node.Text, err == nil
}

// Text returns the content of the regular file at the absolute path name.
func (v *View) Text(name string) (string, bool) {
	node, ok := v.Snapshot(name)
	if !ok {
		return "", false
	}
	return v.Content(node, MaxFile)
}
