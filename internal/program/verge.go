package program

// vergeItself lets an agent ask Verge about a call without a prompt. Which of
// Verge's commands it may run at all is package policy's business.
var vergeItself = []Spec{{
	Name: "verge", Style: Inherited, Flags: "--json -h|--help:info --version:info --policy=read",
	Subs: []Spec{
		{Name: "check", Plain: true, Flags: "--tool= --input= --mode= --agent=", Args: "text..."},
		{Name: "run", Plain: true, Style: Ordered, Flags: "--level=", Args: "command"},
		{Name: "version", Plain: true},
		{Name: "help", Plain: true, Args: "text..."},
	},
}}
