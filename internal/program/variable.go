package program

import (
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/tree"
	"github.com/verge/verge/internal/word"
)

// everyProgram lists, in the notation of Spec.Env, the variables that any
// program obeys, through the loader, the C library or a shell that it starts.
const everyProgram = `PATH=code path=code LD_*=code DYLD_*=code GCONV_PATH=code LOCPATH=code NLSPATH=code
	GLIBC_TUNABLES=code MALLOC_TRACE=write POSIXLY_CORRECT=code _POSIX2_VERSION=code COMMAND_MODE=code
	BASH_ENV=code ENV=code ZDOTDIR=code SHELLOPTS=code BASHOPTS=code BASH_FUNC_*=code PS4=code
	PROMPT_COMMAND=shell SHELL=code HOME=code XDG_CONFIG_HOME=code XDG_CONFIG_DIRS=code XDG_DATA_HOME=code
	TMPDIR=write TMP=write TEMP=write XDG_CACHE_HOME=write
	PAGER=shell MANPAGER=shell EDITOR=shell VISUAL=shell BROWSER=shell LESSOPEN=code LESSCLOSE=code
	SSH_ASKPASS=shell SUDO_ASKPASS=shell ARGV0=code STTY=code
	LANG LANGUAGE LC_* TZ TERM COLORTERM COLUMNS LINES NO_COLOR FORCE_COLOR CLICOLOR CLICOLOR_FORCE
	CI DEBUG VERBOSE LOG_LEVEL PORT DEBIAN_FRONTEND DO_NOT_TRACK SOURCE_DATE_EPOCH`

// variableRole finds a name in a list of variables. An exact entry beats a prefix.
func variableRole(list, name string) (role Role, found bool) {
	if !strings.Contains(list, name[:min(2, len(name))]) {
		return "", false
	}
	for entry := range strings.FieldsSeq(list) {
		pattern, named, _ := strings.Cut(entry, "=")
		if named == "" {
			named = string(Text)
		}
		if pattern == name {
			return Role(named), true
		}
		if prefix, ok := strings.CutSuffix(pattern, "*"); ok && !found && strings.HasPrefix(name, prefix) {
			role, found = Role(named), true
		}
	}
	return role, found
}

// roleOf returns the role of a variable for some program in the tables.
func roleOf(name string) (Role, bool) {
	if role, ok := variableRole(everyProgram, name); ok {
		return role, true
	}
	for spec := range builtIn {
		if role, ok := variableRole(spec.Env, name); ok {
			return role, true
		}
	}
	return "", false
}

// Steers reports whether a variable changes what some program does. Such a
// variable may be exported already, so assigning it is enough.
func Steers(name string) bool {
	role, ok := roleOf(name)
	return ok && role != Text
}

// variables reports what the command's environment makes it do. A plain program
// obeys its own variables; any other may start programs that obey the rest.
func (r *Run) variables() {
	own := r.levels[0].Env
	for _, setting := range r.Env {
		name, value, _ := strings.Cut(setting, "=")
		role, ok := variableRole(own, name)
		if !ok {
			role, ok = variableRole(everyProgram, name)
			if ok && role != Code && r.Spec.Plain && own == "" && role != Write {
				continue
			}
		}
		if !ok && r.Spec.Plain && own == "" && word.Known(name) {
			continue
		}
		if !ok {
			if role, ok = roleOf(name); ok && r.Plain {
				continue
			}
		}
		switch {
		case name == "path" && !r.shadowedIn(value):
		case !ok && !r.Spec.Plain && isSwitch(name, value):
		case !ok && r.Plain && isPrivate(name) && !r.usesScript():
		case !ok:
			r.Unvetted, r.Plain = append(r.Unvetted, setting), false
		case harmlessValue(name, role, value):
		case role == Code && value == "":
			r.Inject(setting, name)
		case role == Write:
			r.World.Touch(r.Dir, Use{Verb: action.Write, Path: value, Through: name})
		default:
			r.apply(role, value, name)
		}
	}
}

// isSwitch reports whether a setting is a number or a yes or no, which can name
// neither code nor a path.
func isSwitch(name, value string) bool {
	return word.Known(name) && (value == "true" || value == "false" || value != "" && strings.Trim(value, "0123456789") == "")
}

// isPrivate reports whether a name is one that POSIX leaves to scripts: it is in
// lower case. The tools that break that custom use an underscore, as in
// http_proxy, and Windows ignores case.
func isPrivate(name string) bool {
	return strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789") == "" && !Steers(strings.ToUpper(name))
}

// usesScript reports whether the program is, or may start, a shell script. Any
// name may be one of its own variables: bzgrep hands $opt on to grep.
func (r *Run) usesScript() bool {
	return among("zgrep zegrep zfgrep bzgrep xzgrep zstdgrep man less more bat", r.Program) || len(r.Sub) > 0 && r.Sub[0] == "submodule"
}

// shadowedIn reports whether a value of "path" is a folder, which could hold
// any program. zsh ties "path" to PATH, while to Bash it is a handy name for a loop.
func (r *Run) shadowedIn(folder string) bool {
	if !word.Known(r.Abs(folder)) {
		r.Unclear("path")
		return false
	}
	return r.World.Tree().Kind(r.Abs(folder)) == tree.Folder
}

// harmlessValue recognises the usual values of variables that could run code.
func harmlessValue(name string, role Role, value string) bool {
	if role == Shell {
		return value == "" || value == "cat" || value == "true" || value == ":" || value == "false"
	}
	var options string
	switch name {
	case "NODE_OPTIONS":
		options = "--max-old-space-size --max_old_space_size --no-warnings --no-deprecation --enable-source-maps " +
			"--experimental-vm-modules --trace-warnings --trace-deprecation --openssl-legacy-provider --unhandled-rejections"
	case "GOFLAGS":
		options = "-mod -count -race -tags -v -trimpath -buildvcs -p -short -timeout"
	case "PYTHONPATH", "RUBYLIB", "PERL5LIB", "NODE_PATH":
		// Folders below the working one hold the project's own code.
		return word.Known(value) && !strings.Contains(":"+value, ":/") && !strings.Contains(value, "..") && !strings.Contains(value, "~")
	case "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM":
		return value == "/dev/null"
	case "GOTOOLCHAIN":
		return value == "local" || value == "auto"
	case "GOPROXY":
		return value == "off" || value == "direct"
	case "CC", "CXX":
		options = "cc gcc clang c++ g++ clang++"
	case "RUSTFLAGS", "RUSTDOCFLAGS":
		options = "-D -A -W warnings -Dwarnings -Awarnings -C target-cpu -Ctarget-cpu opt-level debuginfo"
	case "PYTEST_ADDOPTS":
		options = "-q -v -vv -x -s --tb --no-cov --color --maxfail"
	case "ENV":
		return word.Known(value) && !strings.ContainsAny(value, "/.$`") // a stage's name, not a start-up file
	default:
		return false
	}
	for option := range strings.FieldsSeq(value) {
		option, _, _ = strings.Cut(option, "=")
		if _, ok := answers(options, option); !ok {
			return false
		}
	}
	return word.Bounded(value)
}
