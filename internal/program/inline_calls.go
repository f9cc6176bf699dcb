package program

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/verge/verge/internal/glob"
	"github.com/verge/verge/internal/tree"
	"github.com/verge/verge/internal/word"
)

// inlineCalls says what calls do: mostly, the roles of their leading arguments.
// A name without a dot counts on any object, so it must be unmistakable. One that
// starts with a dot counts only alone.
const inlineCalls = `
	read: readFileSync readFile createReadStream readTextFile readTextFileSync Bun.file loadEnvFile File.read File.readlines File.binread File.foreach IO.read IO.readlines
		IO.binread IO.foreach load_file CSV.read CSV.foreach file_get_contents .readfile .file parse_ini_file .read_file .slurp read_csv read_json read_table read_excel
		read_parquet loadtxt fileinput.input linecache.getline linecache.getlines load_dotenv dotenv_values Dotenv.load;
	write: writeFileSync writeFile appendFileSync appendFile createWriteStream truncateSync writeTextFile writeTextFileSync Bun.write File.write File.binwrite IO.write
		file_put_contents .write_file to_csv os.truncate os.chmod chmodSync FileUtils.touch os.mkdir os.makedirs mkdirSync mkdir_p;
	delete: os.remove os.unlink os.rmdir unlinkSync rmdirSync fs.unlink promises.unlink File.delete File.unlink FileUtils.rm rm_f .unlink .rmdir;
	deleteall: rmtree remove_tree rmSync fs.rm promises.rm Deno.remove removeSync rm_rf rm_r remove_dir;
	read write: shutil.copy shutil.copy2 copyfile copyFile copyFileSync FileUtils.cp FileUtils.copy .copy;
	readall write: copytree cpSync fs.cp cp_r;
	move: os.rename os.replace shutil.move renameSync fs.rename promises.rename Deno.rename File.rename FileUtils.mv .rename .move;
	text text readall: make_archive;
	link: os.symlink os.link symlinkSync linkSync File.symlink ln_s .symlink;
	list: listdir scandir readdirSync Dir.entries;
	walk: os.walk;
	glob: glob.glob iglob globSync Dir.glob .glob;
	open: .open io.open codecs.open gzip.open builtins.open os.open openSync fs.open promises.open File.open File.new .fopen;
	run: os.system os.popen subprocess.run subprocess.call check_call check_output Popen getoutput getstatusoutput pty.spawn execSync execFileSync execFile spawnSync
		child_process.exec child_process.spawn cp.exec Bun.spawn Deno.Command .execa .execaSync .system .exec .spawn .popen IO.popen Kernel.system Process.spawn
		capture2 capture2e capture3 popen3 shell_exec .passthru proc_open create_subprocess_shell create_subprocess_exec;
	execv: os.execv os.execvp os.execl os.execlp;
	fetch: urlopen urlretrieve requests.get requests.post requests.put requests.delete httpx.get httpx.post .fetch;
	join: path.join path.resolve posix.join File.join;
	path: Path PurePath PosixPath Pathname Pathname.new .path;
	expand: expanduser expand_path;
	same: .str .String abspath realpath normpath fspath;
	module: .require .__import__ import_module .import;`

// inlineMeaning looks a call up, as "owner.name" or ".name" and then as "name".
func inlineMeaning(call string) string {
	if !strings.Contains(call, ".") {
		call = "." + call
	}
	for _, name := range []string{call, call[strings.LastIndexByte(call, '.')+1:]} {
		for from := 0; name != ""; {
			at := strings.Index(inlineCalls[from:], name)
			if at < 0 {
				break
			}
			at += from
			if from = at + len(name); strings.IndexByte(" \t", inlineCalls[at-1]) >= 0 && strings.IndexByte(" \n;", inlineCalls[from]) >= 0 {
				meaning, _, ok := strings.Cut(inlineCalls[strings.LastIndexByte(inlineCalls[:at], ';')+1:at], ":")
				if ok {
					return strings.TrimSpace(meaning)
				}
			}
		}
	}
	return ""
}

// constant returns the value of a member, which is mostly only its name.
func (s *inlineScanner) constant(name string, owner inlineValue) inlineValue {
	value := inlineValue{text: word.Any, name: name}
	switch {
	case name == "env.HOME" || name == "Dir.home":
		value.text = s.run.World.Tree().Home
	case strings.HasPrefix(name, "env."):
		value.text = cmp.Or(s.run.Setting(name[len("env."):]), word.Any)
	case name == "sys.executable":
		value.text = "python"
	case name == "sys.stdin" && strings.Contains(s.run.Stdin, word.Download), owner.text == word.Download:
		value.text = word.Download
	case name[0] == '.':
		value.name = "?" + name // a method of something without a name
	}
	return value
}

// call reports what a call does, and returns its value.
func (s *inlineScanner) call(name string, receiver inlineValue, args []inlineValue) inlineValue {
	result := inlineUnknown()
	if name == "" {
		return result
	}
	method := name[strings.LastIndexByte(name, '.')+1:]
	if receiver.path || receiver.either && method != "replace" || s.language == inlinePython && (strings.HasSuffix(method, "_text") || strings.HasSuffix(method, "_bytes") || method == "unlink" && len(args) == 0) {
		if value, ok := s.pathMethod(method, receiver, args); ok {
			return value
		}
	}
	first := result
	if len(args) > 0 {
		first = args[0]
	}
	switch {
	case method == "getenv" || name == "environ.get":
		return inlineValue{text: s.constant("env."+first.text, result).text}
	case method == "format" && strings.Contains(receiver.text, "{}"):
		return inlineFormat(receiver.text, "{}", args)
	case name == "Path.home" || name == "os.homedir":
		return inlineValue{text: s.run.World.Tree().Home, path: name == "Path.home"}
	case name == "Path.cwd" || name == "os.getcwd" || name == "process.cwd":
		return inlineValue{text: s.dir, path: name == "Path.cwd"}
	case method == "chdir":
		s.dir = s.abs(first.text)
	case receiver.items != nil && among("forEach map each", method):
		for _, item := range receiver.items {
			s.list(glob.Escape(item.text))
		}
	case method == "join" && word.Known(receiver.text) && first.items != nil:
		return inlineValue{text: inlineJoinWith(first.items, receiver.text)}
	case method == "join" && receiver.items != nil && word.Known(first.text):
		return inlineValue{text: inlineJoinWith(receiver.items, first.text)}
	case name == "shlex.split":
		return inlineSplit(first.text)
	case method == "split" && len(args) == 0 && word.Known(receiver.text):
		return inlineSplit(receiver.text)
	case name == "eval" || name == "exec" && s.language == inlinePython:
		s.run.Interpret(first.text)
		// Code that evaluates its own text again must not multiply the work.
		if s.evaluated += len(first.text); s.evaluated < inlineMaxText*64 {
			s.code(first.text)
		}
	case name == "dotenv.config", len(args) == 0 && (method == "load_dotenv" || method == "dotenv_values"):
		if s.run.Exists(s.abs(".env")) {
			s.touch(Read, inlineValue{text: ".env"})
		}
	case receiver.text == word.Download:
		return receiver
	case len(args) > 0:
		return s.tabled(s.meaning(name), args)
	}
	return result
}

func (s *inlineScanner) meaning(name string) string {
	meaning, ok := s.meanings[name]
	if !ok {
		meaning = inlineMeaning(name)
		s.meanings[name] = meaning
	}
	return meaning
}

func (s *inlineScanner) tabled(meaning string, args []inlineValue) inlineValue {
	first := args[0]
	switch meaning {
	case "":
	case "open":
		s.open(args)
	case "run":
		s.start(first, args[1:])
	case "execv":
		if len(args) > 1 {
			s.start(args[1], args[2:])
		}
	case "fetch":
		if word.Known(first.text) && strings.Contains(first.text, "://") {
			s.run.Connect(first.text)
		}
		return inlineValue{text: word.Download}
	case "join", "path":
		if len(args) == 1 && first.either {
			return first
		}
		if last := args[len(args)-1]; path.IsAbs(last.text) && s.language == inlinePython {
			args = args[len(args)-1:] // in Python an absolute part starts the path again
		}
		return inlineValue{text: inlineJoin(args), path: meaning == "path"}
	case "glob":
		s.list(first.text)
	case "walk":
		// A walk of the whole project picks its files by tests that are not read.
		if path.Clean(s.abs(first.text)) != s.run.World.Project() {
			s.list(first.text + "/**/*")
		}
	case "link":
		if len(args) > 1 && word.Known(s.abs(args[1].text)) {
			s.touch(Write, args[1])
			s.run.World.Make(s.dir, args[1].text, tree.Node{Kind: tree.Link, Link: first.text})
		}
	case "expand":
		return s.expandHome(first)
	case "same":
		return first
	case "module":
		if strings.HasSuffix(first.text, ".json") && strings.IndexAny(first.text, "./") == 0 {
			s.touch(Read, first)
		}
		return inlineValue{text: word.Any, name: strings.ReplaceAll(strings.TrimPrefix(first.text, "node:"), "/", ".")}
	case "move":
		s.touch(ReadAll, first)
		s.touch(DeleteAll, first)
		if len(args) > 1 {
			s.touch(Write, args[1])
		}
	default:
		for i, role := range strings.Fields(meaning) {
			if i < len(args) {
				s.touch(Role(role), args[i])
			}
		}
	}
	return inlineUnknown()
}

func inlineJoin(parts []inlineValue) string { return inlineJoinWith(parts, "/") }

func inlineJoinWith(parts []inlineValue, joint string) string {
	if len(parts) == 0 {
		return ""
	}
	joined := parts[0].text
	for _, part := range parts[1:] {
		if joined += joint + part.text; len(joined) > inlineMaxText {
			return word.Any
		}
	}
	return joined
}

func (s *inlineScanner) expandHome(value inlineValue) inlineValue {
	if value.text == "~" || strings.HasPrefix(value.text, "~/") {
		value.text = s.run.World.Tree().Home + value.text[1:]
	}
	return value
}

func (s *inlineScanner) pathMethod(method string, p inlineValue, args []inlineValue) (inlineValue, bool) {
	switch method {
	case "read_text", "read_bytes", "read", "readlines", "slurp":
		s.touch(Read, p)
	case "write_text", "write_bytes", "write", "touch", "mkdir", "chmod", "spew":
		s.touch(Write, p)
	case "unlink", "rmdir":
		s.touch(Delete, p)
	case "open":
		s.open(append([]inlineValue{p}, args...))
	case "rename", "replace":
		s.tabled("move", append([]inlineValue{p}, args...))
	case "expanduser", "resolve", "absolute":
		return s.expandHome(p), true
	case "iterdir":
		s.list(p.text + "/*")
	case "glob":
		s.list(inlineJoin(append([]inlineValue{p}, args[:min(1, len(args))]...)))
	case "rglob":
		s.list(inlineJoin(append([]inlineValue{p, {text: "**"}}, args[:min(1, len(args))]...)))
	case "joinpath":
		return inlineValue{text: inlineJoin(append([]inlineValue{p}, args...)), path: true}, true
	default:
		return p, false
	}
	return inlineUnknown(), true
}

func (s *inlineScanner) abs(name string) string {
	if path.IsAbs(name) {
		return name
	}
	return s.dir + "/" + name
}

// touch reports what is known of a path.
func (s *inlineScanner) touch(role Role, value inlineValue) {
	values := []inlineValue{value}
	if value.either && len(value.items) > 0 {
		values = value.items
	}
	for _, v := range values {
		switch name := s.abs(v.text); {
		case v.text == "" || strings.ContainsAny(v.text, "\n\x00") || strings.Contains(v.text, "://"):
		case word.Known(name):
			s.run.UseThrough(role, name, s.run.Program)
		default:
			s.touchComputed(role, v.text)
		}
	}
}

// open tells reading from writing by the mode.
func (s *inlineScanner) open(args []inlineValue) {
	name, mode := args[0], "r"
	for i, arg := range args {
		if arg.key == "mode" || i == 1 && arg.key == "" {
			mode = arg.text
		} else if arg.key == "file" {
			name = arg
		}
	}
	if s.language == inlinePerl && len(args) > 1 {
		// open FH, MODE, NAME, or with the mode at an end of the name.
		if name = args[len(args)-1]; len(args) == 2 {
			name.text = strings.Trim(mode, "<>+| ")
			mode = strings.Replace(mode, name.text, "", 1)
		}
		if strings.Contains(mode, "|") {
			s.start(inlineValue{text: strings.Trim(args[min(2, len(args)-1)].text, "| ")}, args[min(3, len(args)):])
			return
		}
		mode = strings.ReplaceAll(mode, ">", "w")
	}
	mode, _, _ = strings.Cut(mode, ":")
	switch {
	case strings.Contains(mode, "+") && !strings.Contains(mode, "w"):
		s.touch(Edit, name)
	case strings.ContainsAny(mode, "wax"):
		s.touch(Write, name)
	default:
		s.touch(Read, name)
	}
}

// start runs a string as a script, and a list or several strings as words.
func (s *inlineScanner) start(command inlineValue, rest []inlineValue) {
	child := Child{Dir: s.dir, How: Embedded, Label: s.run.Program}
	words := command.items
	if command.either {
		for _, one := range command.items {
			one.either = false
			s.start(one, rest)
		}
		return
	}
	if words == nil {
		words = []inlineValue{command}
	}
	words = slices.Clone(words)
	for _, arg := range rest {
		for _, option := range append([]inlineValue{arg}, arg.items...) {
			switch option.key {
			case "cwd", "chdir":
				child.Dir = s.abs(option.text)
			case "args":
				words = append(words, option.items...)
			}
		}
		switch {
		case arg.key != "" || command.items != nil || slices.ContainsFunc(arg.items, func(v inlineValue) bool { return v.key != "" }):
		case slices.ContainsFunc(arg.items, func(v inlineValue) bool { return word.Known(v.text) }):
			words = append(words, arg.items...)
		case word.Known(arg.text) && !strings.Contains(command.text, " "):
			words = append(words, arg)
		}
	}
	if len(words) == 0 || words[0].text == "" || word.Index(words[0].text) == 0 {
		return
	}
	if word.Known(child.Dir) {
		child.Dir = s.run.World.Tree().Real(child.Dir)
	}
	if len(words) == 1 {
		child.Shell, child.Script = true, words[0].text
	} else {
		for _, w := range words {
			child.Words = append(child.Words, w.text)
		}
	}
	s.run.World.Start(child)
}
