// Package draft writes a starting tools section for an MCP server, from the
// definitions that the server lists.
//
// Those are the server's own claims, so a draft believes only the ones that
// tighten. Loaded as it is, it lets nothing run that would have been stopped; the
// lines that would are left as comments, for a person to switch on.
package draft

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/tool"
	"github.com/verge/verge/internal/tool/known"
)

// definition is the part of an MCP tool that a draft speaks of.
type definition struct {
	Name        string             `json:"name"`
	Description string             `json:"description"`
	Annotations action.Annotations `json:"annotations"`
	Input       struct {
		// A property's schema may be any JSON value.
		Properties map[string]jsontext.Value `json:"properties"`
		Required   []string                  `json:"required"`
	} `json:"inputSchema"`
}

// Policy returns a policy file that describes the tools of the server which rules
// call by the given name. Each definition is a tool object of a tools/list result.
func Policy(server string, definitions []jsontext.Value) ([]byte, error) {
	var out bytes.Buffer
	fmt.Fprintf(&out, header, comment(server))
	if len(definitions) == 0 {
		return append(out.Bytes(), "tools: {}\n"...), nil
	}
	out.WriteString("tools:\n")
	taken := map[string]bool{}
	for i, text := range definitions {
		var d definition
		if err := json.Unmarshal(text, &d); err != nil {
			return nil, fmt.Errorf("tool %d of the server's list cannot be read: %w", i+1, err)
		}
		name := tool.MCPName(server, d.Name)
		if !taken[name] {
			taken[name] = true
			d.write(&out, name)
		}
	}
	return out.Bytes(), nil
}

const header = `# A starting description of the MCP server %s, from what it says of itself.
#
# No tool is described as a read, since the gateway runs a read unasked. Where you
# know that one only reads, change its effect. The others are write, delete,
# execute, connect and external (a change outside the workspace).
# A target names what a call acts on, for rules and for whoever approves it.
version: 1
`

func (d *definition) write(out *bytes.Buffer, name string) {
	out.WriteByte('\n')
	if d.Description != "" {
		fmt.Fprintf(out, "  # The server says: %s\n", comment(d.Description))
	}
	if server := known.ByTool(d.Name); server != nil {
		fmt.Fprintf(out, "  # If this is %s, delete this entry: Verge's own description is more exact.\n", server.Package)
	}
	// Of all effects, only external counts as both a change and a way out, so no
	// rule or check that a tool without a description meets is lost.
	fmt.Fprintf(out, "  %s:\n    effect: external", strconv.QuoteToASCII(name))
	if a := d.Annotations; a.ReadOnly != nil && *a.ReadOnly {
		out.WriteString("  # read, if the server is right that it changes nothing")
	} else if a.OpenWorld != nil && !*a.OpenWorld {
		out.WriteString("  # write or delete, if the server is right that it stays local")
	}
	out.WriteByte('\n')

	var target []string
	for _, argument := range d.Input.Required {
		var property struct {
			Type string   `json:"type"`
			Enum []string `json:"enum"`
		}
		if json.Unmarshal(d.Input.Properties[argument], &property) != nil || !plain(argument) {
			continue // it is no simple value, or no template can name it
		}
		switch key := strings.ToLower(argument); {
		case len(property.Enum) > 1 && slices.Contains([]string{"action", "operation", "op", "method", "command", "mode"}, key):
			fmt.Fprintf(out, "    # operation: %s\n    # operations:\n", argument)
			for _, operation := range property.Enum {
				fmt.Fprintf(out, "    #   %s: {effect: external}\n", strconv.QuoteToASCII(operation))
			}
		case (property.Type == "number" || property.Type == "integer") && endsIn(key, "amount price total cost"):
			fmt.Fprintf(out, "    # amount: %s\n", argument)
		case slices.Contains([]string{"string", "number", "integer"}, property.Type) && endsIn(key, "id name path url uri owner repo key table number channel"):
			target = append(target, "{"+argument+"}")
		}
	}
	if len(target) > 0 {
		fmt.Fprintf(out, "    # target: %q\n", strings.Join(target, "/"))
	}
}

func endsIn(key, endings string) bool {
	return slices.ContainsFunc(strings.Fields(endings), func(ending string) bool { return strings.HasSuffix(key, ending) })
}

func plain(argument string) bool {
	return argument != "" && strings.Trim(strings.ToLower(argument), "abcdefghijklmnopqrstuvwxyz0123456789_-") == ""
}

// comment returns the start of a server's text as one quoted line, which can
// neither end a YAML comment nor steer a terminal.
func comment(text string) string {
	return fmt.Sprintf("%.160q", strings.Join(strings.Fields(text), " "))
}
