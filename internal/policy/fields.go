package policy

import "github.com/go-json-experiment/json/jsontext"

// Fields are the top-level members of a call's input.
type Fields []Field

// Field is one member. Text is empty unless it is a string, a number or a boolean.
type Field struct {
	Name, Text string
	Kind       jsontext.Kind
}

func (f Field) isScalar() bool {
	return f.Kind == '"' || f.Kind == '0' || f.Kind == 't' || f.Kind == 'f'
}

func (f Fields) find(name string) Field {
	for i := range f {
		if f[i].Name == name {
			return f[i]
		}
	}
	return Field{}
}

// Text returns a member's text, or "" if it is absent.
func (f Fields) Text(name string) string { return f.find(name).Text }

// Kind returns a member's kind, or 0 if it is absent.
func (f Fields) Kind(name string) jsontext.Kind { return f.find(name).Kind }
