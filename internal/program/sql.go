package program

// This file reads the text given to a database shell for the parts that leave the
// database: the shell's own commands, and SQL that names files and programs.

import (
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/word"
)

// sqlMaxFiles is how many scripts one session is followed into.
const sqlMaxFiles = 16

// sqlSession is one run of a database shell.
type sqlSession struct {
	*Run
	// remote is set when the server is another machine, whose files are its own.
	remote bool
	// changes is set once a statement may have changed the database.
	changes bool
	// files counts the scripts read, and depth those that are open.
	files, depth int
}

func (s *sqlSession) change() {
	if !s.changes && s.remote {
		s.External("change")
	}
	s.changes = true
}

func (s *sqlSession) computed(text string) {
	s.World.Emit(action.Effect{Verb: action.Execute, Target: word.Any, Certainty: action.Unknown, Computed: true, Downloaded: strings.Contains(text, word.Download)})
}

func (s *sqlSession) runFile(name string) {
	if name == "-" {
		return
	}
	text, ok := s.World.Text(s.Dir, name)
	if s.files++; !ok || s.files > sqlMaxFiles {
		s.change()
		return
	}
	s.depth++
	s.run(text)
	s.depth--
}

// run reports what text does. The last three tokens are enough to tell what a string is for.
func (s *sqlSession) run(text string) {
	var last [3]sqlToken
	statement, open := "", 0
	for token := range sqlTokens(s.World.Unfold(text), s.Program) {
		switch {
		case token.kind == sqlCommand:
			s.command(token.text)
			statement = ""
		case token == sqlToken{sqlMark, ";"}:
			statement = ""
		case token.kind == sqlMark:
			open += strings.Count(token.text, "(") - strings.Count(token.text, ")")
		case statement == "" && token.kind == sqlName && word.Index(token.text) == 0:
			s.change()
			s.computed(token.text)
			statement = token.text
		case token.kind == sqlName && statement == "":
			statement = token.text
			if !among("select with values table show explain describe desc pragma set use from begin commit rollback end copy", statement) {
				s.change()
			}
		case token.kind == sqlName:
			if among("insert update delete", token.text) || statement == "copy" && token.text == "from" && open == 0 {
				s.change()
			}
		case token.kind == sqlString && !s.remote || last[0].text == "infile" && last[1].text == "local":
			s.literal(statement, last, token.text)
		}
		// A file's name that SQL computes could be any.
		function := ""
		if last[0].text == "(" && (token.kind == sqlName || token.text == "(") {
			function = last[1].text
		} else if last[1].text == "(" && last[0].kind == sqlString && token.text != ")" && token.text != "," {
			function = last[2].text
		}
		if !s.remote {
			s.UseThrough(sqlFunction(function), word.Any, function)
		}
		last = [3]sqlToken{token, last[0], last[1]}
	}
}

// sqlFunction returns the role of a function's first argument.
func sqlFunction(name string) Role {
	switch {
	case among("readfile load_file pg_read_file pg_read_binary_file lo_import read_text read_blob read_csv read_csv_auto read_json "+
		"read_json_auto read_ndjson read_parquet read_xlsx", name):
		return Read
	case name == "writefile":
		return Write
	case name == "fsdir":
		return ReadAll
	case name == "load_extension" || name == "edit":
		return Code
	}
	return Text
}

// literal reports what a string names, going by the tokens before it, the nearest first.
func (s *sqlSession) literal(statement string, last [3]sqlToken, text string) {
	before := last[0].text
	if last[0].kind == sqlString {
		return
	}
	read := func() {
		if s.Program == "duckdb" {
			text = netComputed(text, "*?[")
		}
		netSource(s.Run, text, before)
	}
	switch {
	case before == "(" && sqlFunction(last[1].text) == Read, before == "[" && sqlFunction(last[2].text) == Read, before == "infile",
		(before == "from" || before == "join") && (statement == "copy" || s.Program == "duckdb" && strings.Contains(text, ".")):
		read()
	case before == "(":
		s.UseThrough(sqlFunction(last[1].text), text, last[1].text)
	case before == "," && s.Program == "duckdb": // perhaps in a list of files
		s.Use(Guess, text)
	case before == "program" && statement == "copy":
		s.shell(text, "program")
	case before == "to" && statement == "copy", before == "into" && statement == "vacuum", before == "outfile", before == "dumpfile":
		s.UseThrough(Write, text, statement)
	case statement == "attach" && (before == "attach" || before == "database"):
		s.open(text, true, statement)
	}
}

// shell reports a command. One in a script is project code, and one in the call is not.
func (s *sqlSession) shell(command, through string) {
	if s.depth > 0 {
		s.World.Start(Child{Shell: true, Script: command, Dir: s.Dir, Stdin: word.Any, How: Body, Label: through})
	} else {
		s.UseThrough(Shell, strings.TrimSpace(command), through)
	}
}

// output reports a destination that is a file or "|command".
func (s *sqlSession) output(target, through string) {
	if command, ok := strings.CutPrefix(target, "|"); ok {
		s.shell(command, through)
	} else if target != "stdout" {
		s.UseThrough(Write, target, through)
	}
}

// sqliteCommand returns the dot command that name abbreviates. The number is how
// many characters the shell needs to tell.
func sqliteCommand(name string) string {
	for _, c := range [...]struct {
		name  string
		least int
	}{
		{".shell", 3}, {".system", 3}, {".read", 4}, {".output", 2}, {".once", 3}, {".open", 3}, {".import", 2}, {".load", 3}, {".log", 4},
		{".backup", 4}, {".save", 4}, {".restore", 4}, {".clone", 3}, {".archive", 3}, {".trace", 3}, {".excel", 4},
	} {
		if len(name) >= c.least && strings.HasPrefix(c.name, name) {
			return c.name
		}
	}
	return name
}

// command reports one of the shell's own commands.
func (s *sqlSession) command(line string) {
	name, rest := line, ""
	if strings.HasPrefix(line, `\!`) || s.Program == "mysql" && len(line) > 2 && line[0] == '\\' {
		name, rest = line[:2], line[2:]
	} else if end := strings.IndexAny(line[1:], " \t\r\\"); end >= 0 {
		name, rest = line[:end+1], line[end+1:]
	}
	if name[0] == '.' {
		name = sqliteCommand(name)
	} else if name[0] != '\\' || strings.EqualFold(name, `\copy`) {
		name = strings.ToLower(name)
	}
	rest = strings.TrimSpace(rest)
	if name[0] != '.' && !among(`\! \copy system`, name) && !strings.HasPrefix(rest, "|") {
		for i, part := range strings.Split(rest, "`") {
			if i%2 == 1 && s.Program == "psql" {
				s.shell(part, name)
			}
		}
		// Another command or more SQL may follow on the line. Past the limit it is not understood.
		if at := strings.IndexAny(rest, `\;`); at >= 0 && strings.Count(rest, `\`)+strings.Count(rest, ";") > sqlMaxFiles {
			s.computed(rest)
		} else if at >= 0 {
			defer s.run(strings.TrimPrefix(rest[at:], `\\`))
			rest = rest[:at]
		}
	}
	var args []string
	for _, w := range sqlWords(strings.TrimSuffix(rest, ";")) {
		if !strings.HasPrefix(w, "-") {
			args = append(args, w)
		}
	}
	first, final := "", ""
	if len(args) > 0 {
		first, final = args[0], args[len(args)-1]
	}
	if strings.HasPrefix(rest, "|") {
		first = rest
	}
	s.commandEffects(name, rest, first, final, args)
}

func (s *sqlSession) commandEffects(name, rest, first, final string, args []string) {
	switch {
	case !word.Known(name):
		s.computed(name)
	case among(`\! system pager`, name), name == `\P`:
		s.shell(rest, name)
	case among(".shell .system", name):
		if len(args) == 1 {
			rest = first
		}
		s.shell(rest, name)
	case among(`\i \ir \include \include_relative \. source .read`, name) && !strings.HasPrefix(first, "|"):
		s.Use(Read, first)
		s.runFile(first)
	case among(`\o \out \w \write \s tee .output .once .log .trace .read`, name), name == `\T` && s.Program == "mysql",
		among(`\g \gx`, name) && s.Program == "psql":
		s.output(first, name)
	case name == `\copy`:
		local := *s
		local.remote, local.changes = false, false
		if local.run("copy " + sqlQuoteFile(rest)); local.changes {
			s.change()
		}
	case name == ".import":
		s.change()
		if file := args[max(0, len(args)-2):]; len(file) > 0 && strings.HasPrefix(file[0], "|") {
			s.shell(file[0][1:], name)
		} else if len(file) > 0 {
			s.Use(Read, file[0])
		}
	case among(".restore .open", name):
		s.open(final, name == ".open", name)
	case name == `\lo_import`:
		s.Use(Read, first)
	case among(`.backup .save .clone \lo_export`, name):
		s.UseThrough(Write, final, name)
	case among(`.cd \cd`, name):
		s.Use(Dir, first)
	case among(`.load .archive .excel \setenv \e \edit`, name):
		s.Inject(name+" "+rest, name)
	}
}

// sqlQuoteFile puts quotes round the file in "t FROM file", since \copy needs none.
func sqlQuoteFile(text string) string {
	words, depth := strings.Fields(text), 0
	for i, w := range words {
		depth += strings.Count(w, "(") - strings.Count(w, ")")
		if depth == 0 && i+1 < len(words) && among("from to", strings.ToLower(w)) {
			if file := strings.TrimSuffix(words[i+1], ";"); !strings.HasPrefix(file, "'") && !among("stdin stdout pstdin pstdout program", strings.ToLower(file)) {
				words[i+1] = "'" + file + "'"
				return strings.Join(words, " ")
			}
		}
	}
	return text
}
