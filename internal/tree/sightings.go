package tree

// sightings is what a view has seen on disk. Most calls look at one or two paths,
// which are not worth a map.
type sightings struct {
	first [2]sighting
	count int
	rest  map[string]Node
}

type sighting struct {
	name, link string
	kind       Kind
}

func (s *sightings) get(name string) (Node, bool) {
	for _, seen := range s.first[:s.count] {
		if seen.name == name {
			return Node{Kind: seen.kind, Link: seen.link}, true
		}
	}
	node, ok := s.rest[name]
	return node, ok
}

func (s *sightings) put(name string, node Node) {
	if s.count < len(s.first) {
		s.first[s.count] = sighting{name, node.Link, node.Kind}
		s.count++
		return
	}
	if s.rest == nil {
		s.rest = map[string]Node{}
	}
	s.rest[name] = node
}
