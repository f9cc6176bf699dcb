package program

// This file holds what the programs that reach a server have in common.

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"
	"unicode"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/word"
)

func netNotInName(c rune) bool { return c != '_' && !unicode.IsLetter(c) && !unicode.IsDigit(c) }

// netSwitchedOn reports whether an option such as --dry-run is surely in force.
// Many parsers let --dry-run=false take it back.
func netSwitchedOn(r *Run, name string) bool {
	value := r.Value(name)
	return r.Has(name) && (value == "" || among("true client server", value))
}

// netLoopback reports whether an address is surely on this machine.
func netLoopback(address string) bool {
	host := action.Host(address)
	ip, err := netip.ParseAddr(host)
	return host == "localhost" || strings.HasSuffix(host, ".localhost") && word.Known(host) ||
		err == nil && (ip.IsLoopback() || ip.IsUnspecified())
}

// netReach connects to each address. Sending is a change outside the workspace,
// unless it stays on this machine.
func netReach(r *Run, addresses []string, sends bool) {
	outside := false
	for _, address := range addresses {
		r.Use(URL, address)
		_, file := action.FilePath(address)
		outside = outside || address != "" && !file && !netLoopback(address)
	}
	if sends && outside {
		r.External("send")
	}
}

func netSafeMethod(method string) bool { return among("GET HEAD OPTIONS", method) }

// netNormalizeMethod keeps the one HTTP method that counts, in upper case.
func netNormalizeMethod(r *Run, option string) {
	if method := r.Value(option); method != "" {
		r.Drop(option)
		r.Flags = append(r.Flags, action.Flag{Name: option, Value: strings.ToUpper(method)})
	}
}

// netImplyMethod lets deny and ask rules for a method catch a call that only
// implies it. The call's own options stay as they are, since the same is done to
// a rule, and "gh api -f *" must not narrow to POST.
func netImplyMethod(r *Run, option, method string) {
	if r.Has(option) {
		return
	}
	r.AlsoIs(r.Sub...)
	other := r.Also[len(r.Also)-1]
	other.Flags = append(slices.Clone(r.Flags), action.Flag{Name: option, Value: method})
	other.Words = slices.Insert(other.Words, 1+len(r.Sub), option, method)
	other.Canonical = other.Words
}

// netComputed stands a placeholder in for the part of text that the program
// expands itself, which starts at one of the characters in marks.
func netComputed(text, marks string) string {
	start := strings.IndexAny(text, marks)
	if start < 0 {
		return text
	}
	end := max(start, strings.LastIndexAny(text, "*?]}"))
	return text[:start] + word.Any + text[end+1:]
}

// netWriteInto reports files written to a folder under names that the server picks.
func netWriteInto(r *Run, folder, through string) {
	r.World.Touch(r.Dir, Use{Verb: action.Write, Path: cmp.Or(folder, "."), Through: through})
}

// netJoin puts a name in a folder, which may be empty.
func netJoin(folder, name string) string {
	if folder == "" || folder == "." {
		return name
	}
	return strings.TrimSuffix(folder, "/") + "/" + name
}

// netField returns the value of a key in a list such as "type=bind,src=x".
func netField(list string, keys ...string) string {
	found := ""
	for field := range strings.SplitSeq(list, ",") {
		if key, value, _ := strings.Cut(strings.Trim(field, `"`), "="); slices.Contains(keys, strings.ToLower(key)) {
			found = value
		}
	}
	return found
}

// netSource reads a file that may also be given as a URL.
func netSource(r *Run, source, through string) {
	if strings.Contains(source, "://") {
		r.Connect(source)
	} else {
		r.UseThrough(Read, source, through)
	}
}

// netElsewhere reports whether an operand of a copy is host:path or a URL.
func netElsewhere(operand string) bool {
	colon := strings.IndexByte(operand, ':')
	return colon > 0 && !strings.Contains(operand[:colon], "/")
}
