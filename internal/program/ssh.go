package program

// This file describes OpenSSH's programs and the tools that open raw connections.

import (
	"cmp"
	"path"
	"strings"

	"github.com/verge/verge/internal/word"
)

// sshLateOptions reads the options that ssh accepts between the host and the command.
func sshLateOptions(r *Run) {
	if len(r.Operands) < 2 || r.Separator == 0 {
		return
	}
	p := reader{Run: r, rest: r.From(1)}
	for len(p.rest) > 0 && len(p.rest[0]) > 1 && p.rest[0][0] == '-' {
		w := p.next()
		if w == "--" {
			break
		}
		p.option(w)
	}
	r.Operands = append(r.Operands[:1:1], p.rest...)
}

// sshOptions reports what -o, -F and -J do, and returns the command that -o names.
func sshOptions(r *Run) (command string) {
	jump := func(hosts string) {
		if hosts != "none" {
			r.Each(URL, strings.Split(hosts, ","))
		}
	}
	jump(r.Value("-J"))
	if file := r.Value("-F"); !among("none /dev/null", file) && !strings.HasPrefix(r.Abs(file), r.World.Tree().Home+"/.ssh/") {
		r.UseThrough(Code, file, "-F")
	}
	for _, setting := range r.Values("-o") {
		setting = strings.TrimSpace(setting)
		end := strings.IndexAny(setting+" ", "= \t")
		key, value := strings.Trim(strings.ToLower(setting[:end]), `"`), strings.TrimLeft(setting[end:], "= \t")
		switch {
		case !word.Known(key):
			r.Inject(setting, "-o")
		case value == "none":
		case among("proxycommand localcommand knownhostscommand", key):
			r.UseThrough(Shell, value, "-o")
		case among("pkcs11provider securitykeyprovider xauthlocation", key):
			r.UseThrough(Code, value, "-o")
		case key == "proxyjump" || key == "hostname":
			jump(value)
		case key == "remotecommand":
			command = value
		}
	}
	return command
}

func sshSession(r *Run) {
	command := cmp.Or(sshOptions(r), strings.Join(r.From(1), " "))
	if r.Has("-G", "-Q", "-V") {
		return
	}
	r.Use(URL, r.Operand(0))
	// Paths and commands on another machine are not the ones that rules speak of.
	// Another port is usually a container or a tunnel, but nothing here can tell.
	if netLoopback(r.Operand(0)) && !r.Has("-N", "-W") {
		r.World.Start(Child{Shell: true, Script: cmp.Or(command, r.Stdin), Dir: r.World.Tree().Home, Stdin: r.Stdin, How: Embedded, Label: "ssh"})
	}
}

func sshCopy(r *Run) {
	sshOptions(r)
	netCopy(r, r.Operands, netTransfer{recursive: r.Has("-r"), follow: true, hosts: true, external: "send"})
}

func sftpSession(r *Run) {
	sshOptions(r)
	r.Use(URL, r.Operand(0))
	if _, remote, _ := strings.Cut(r.Operand(0), ":"); remote != "" && len(r.Operands) > 1 {
		netReceive(r, remote, r.Operand(1))
	}
	batch := r.Stdin
	if name := r.Value("-b"); name != "" && name != "-" {
		batch, _ = r.World.Text(r.Dir, name)
	}
	for line := range strings.Lines(r.World.Unfold(batch)) {
		line = strings.TrimLeft(line, " \t-@")
		if command, ok := strings.CutPrefix(line, "!"); ok {
			r.Use(Shell, command)
			continue
		}
		var words []string
		for _, w := range sqlWords(line) {
			if !strings.HasPrefix(w, "-") {
				words = append(words, netComputed(w, "*?["))
			}
		}
		words = append(words, "", "", "")
		switch verb := strings.ToLower(words[0]); {
		case verb == "lcd":
			r.Use(Dir, words[1])
		case among("get reget mget", verb):
			netReceive(r, words[1], cmp.Or(words[2], "."))
		case among("put reput mput", verb):
			r.Use(ReadAll, words[1])
			fallthrough
		case among("rm rmdir mkdir rename chmod chown ln symlink", verb), !word.Known(verb):
			netReach(r, r.Operands[:min(1, len(r.Operands))], true)
		}
	}
}

func sshKeygen(r *Run) {
	file := r.Value("-f")
	switch {
	case r.Has("-R", "-H"):
		r.Use(Write, cmp.Or(file, path.Join(r.World.Tree().Home, ".ssh/known_hosts")))
	case r.Has("-l", "-y", "-e", "-i", "-B", "-L", "-F", "-Q", "-r", "-Y", "-s"):
		r.Use(Read, file)
	case r.Has("-p", "-c"):
		r.Use(Edit, file)
	default:
		file = cmp.Or(file, path.Join(r.World.Tree().Home, ".ssh/id_"+cmp.Or(r.Value("-t"), "ed25519")))
		r.Each(Write, []string{file, file + ".pub"})
	}
}

func netcatSession(r *Run) {
	if !r.Has("-l", "-U") && len(r.Operands) > 0 {
		netReach(r, r.Operands[:1], !r.Has("-z") && (r.Stdin != "" || r.Has("-e", "-c")))
	}
}

// socatRelay reads addresses of the form TYPE:target,options.
func socatRelay(r *Run) {
	var addresses []string
	oneWay := false
	for _, operand := range r.Operands {
		oneWay = oneWay || operand == "-u"
		if operand == "-" || !strings.HasPrefix(operand, "-") {
			addresses = append(addresses, operand)
		}
	}
	for i, pair := range addresses {
		for address := range strings.SplitSeq(pair, "!!") {
			address, _, _ = strings.Cut(address, ",")
			kind, target, typed := strings.Cut(address, ":")
			if !typed && strings.Contains(address, "/") {
				kind, target = "open", address
			}
			switch kind = strings.ToLower(kind); {
			case !word.Known(kind):
				r.Inject(address, "")
			case among("exec system shell", kind):
				r.Use(Shell, target)
			case among("open file gopen create creat pipe", kind):
				if !strings.HasPrefix(kind, "creat") && (!oneWay || i == 0) {
					r.Use(Read, target)
				}
				if !oneWay || i > 0 {
					r.Use(Write, target)
				}
			case typed && !strings.Contains(kind, "-l") && !strings.Contains(kind, "recv") &&
				among("tcp udp ope ssl sct soc pro dtl", kind[:min(3, len(kind))]):
				netReach(r, []string{target}, true)
			}
		}
	}
}

// dnsLookup counts a name that is looked up as reached, since its servers see the question.
func dnsLookup(r *Run) {
	for _, operand := range r.Operands {
		if !strings.HasPrefix(operand, "+") && (strings.ContainsAny(operand, ".@") || !word.Known(operand)) {
			r.Connect(operand)
		}
	}
}
