package glob

import (
	"slices"
	"strings"
)

// Pattern matches paths, segment by segment. "**" as a whole segment matches
// any number of segments.
type Pattern struct {
	segments []segment
	fold     bool
}

// Compile returns the pattern that matches paths below the folder base. Base is
// plain text, and may be empty for relative paths. With fold, letter case is
// ignored.
func Compile(base, pattern string, fold bool) *Pattern {
	p := &Pattern{fold: fold, segments: make([]segment, 0, strings.Count(base, "/")+strings.Count(pattern, "/")+1)}
	if fold {
		base = strings.ToLower(base)
	}
	for name := range strings.SplitSeq(base, "/") {
		if name != "" {
			p.segments = append(p.segments, segment{exact, fold, name})
		}
	}
	for name := range strings.SplitSeq(pattern, "/") {
		switch n := len(p.segments); {
		case name == "" || name == ".":
		case name != "**":
			p.segments = append(p.segments, compileSegment(name, fold))
		case n == 0 || p.segments[n-1].shape != deep:
			p.segments = append(p.segments, segment{shape: deep})
		}
	}
	return p
}

// Match reports whether the pattern matches path itself.
func (p *Pattern) Match(path string) bool { return p.match(path, false) }

// Covers reports whether the pattern matches path or a folder above it.
func (p *Pattern) Covers(path string) bool { return p.match(path, true) }

// match is the usual wildcard algorithm over segments: on a mismatch, let the
// last "**" take one more segment and try again.
func (p *Pattern) match(path string, below bool) bool {
	if p.fold {
		path = strings.ToLower(path)
	}
	path = strings.TrimPrefix(path, "/")
	i, retry, retryPath := 0, -1, ""
	for {
		switch {
		case i == len(p.segments) && (below || path == ""):
			return true
		case i < len(p.segments) && p.segments[i].shape == deep:
			i++
			retry, retryPath = i, path
			continue
		case i < len(p.segments) && path != "":
			if name, rest, _ := strings.Cut(path, "/"); p.segments[i].matches(name) {
				i, path = i+1, rest
				continue
			}
		}
		if retry < 0 || retryPath == "" {
			return false
		}
		_, retryPath, _ = strings.Cut(retryPath, "/")
		i, path = retry, retryPath
	}
}

// Reaches reports whether the pattern could cover something at or below folder.
func (p *Pattern) Reaches(folder string) bool { return !Start([]*Pattern{p}, folder).Dead() }

// Cursor is the state of matching a set of case-folding patterns against a path
// that grows by one segment at a time. It is immutable.
type Cursor struct {
	// live holds the unmatched remainder of each pattern that can still match.
	live [][]segment
	// Hit is the first name on the path at which a pattern matched, or "/" if
	// one matches the root. It is empty while none has.
	Hit string
}

// Start returns the cursor for the absolute path.
func Start(patterns []*Pattern, path string) Cursor {
	c := Cursor{live: make([][]segment, 0, len(patterns))}
	for _, p := range patterns {
		c.add(p.segments, "/")
	}
	for name := range strings.SplitSeq(path, "/") {
		if name != "" {
			c = c.Enter(name)
		}
	}
	return c
}

func (c *Cursor) add(rest []segment, name string) {
	if len(rest) == 0 || len(rest) == 1 && rest[0].shape == deep {
		c.Hit = name
		return
	}
	// What remains of one pattern stands together, so only the last few can be the same.
	for _, other := range slices.Backward(c.live) {
		if &other[len(other)-1] != &rest[len(rest)-1] {
			break
		} else if len(other) == len(rest) {
			return
		}
	}
	c.live = append(c.live, rest)
}

// next returns what remains of a pattern after name, if its next segment takes it.
func next(rest []segment, name string) ([]segment, bool) {
	if rest[0].shape == deep {
		rest = rest[1:]
	}
	return rest[1:], rest[0].matches(name)
}

// Enter returns the cursor for the entry name.
func (c Cursor) Enter(name string) Cursor {
	if c.Hit != "" {
		return c
	}
	lower := strings.ToLower(name)
	// Usually only "**" patterns are live and none advances, so c serves again.
	if !slices.ContainsFunc(c.live, func(rest []segment) bool {
		_, ok := next(rest, lower)
		return ok || rest[0].shape != deep
	}) {
		return c
	}
	var entered Cursor
	for _, rest := range c.live {
		if rest[0].shape == deep {
			entered.add(rest, name)
		}
		if after, ok := next(rest, lower); ok {
			entered.add(after, name)
		}
	}
	return entered
}

// Union returns a cursor that matches what either does.
func (c Cursor) Union(other Cursor) Cursor {
	if c.Hit != "" {
		return c
	}
	both := Cursor{live: slices.Clone(other.live), Hit: other.Hit}
	for _, rest := range c.live {
		both.add(rest, "")
	}
	return both
}

// Dead reports whether nothing at or below the cursor's path can match.
func (c Cursor) Dead() bool { return c.Hit == "" && len(c.live) == 0 }

// Names returns names that every path which the pattern covers must hold as a
// segment. "*.pem" among them stands for any name with that extension.
func (p *Pattern) Names() []string {
	names := make([]string, 0, len(p.segments))
	for _, s := range p.segments {
		dot := strings.LastIndexByte(s.text, '.')
		if s.shape == exact {
			names = append(names, s.text)
		} else if s.shape == suffix && dot >= 0 {
			names = append(names, "*"+s.text[dot:])
		}
	}
	return names
}
