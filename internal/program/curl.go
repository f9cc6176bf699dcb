package program

// This file describes the HTTP clients: curl, wget and HTTPie.

import (
	"cmp"
	"slices"
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/word"
)

// curlImplied returns the method that curl uses when -X names none.
func curlImplied(r *Run) string {
	switch {
	case r.Has("-T"):
		return "PUT"
	case r.Has("-F", "--form-string"),
		r.Has("-d", "--data-ascii", "--data-binary", "--data-raw", "--data-urlencode", "--json") && (!r.Has("-G") || r.Has("--next")):
		return "POST"
	}
	return "GET"
}

func curlNormalize(r *Run) {
	if !r.Has("--next") {
		netNormalizeMethod(r, "-X")
	}
	if method := curlImplied(r); method != "GET" {
		netImplyMethod(r, "-X", method)
	}
}

func curlTransfer(r *Run) {
	var urls []string
	for _, address := range slices.Concat(r.Operands, r.Values("--url")) {
		urls = append(urls, curlGlob(r, address))
	}
	sends := curlImplied(r) != "GET" || r.Has("-Q")
	routes := httpProxies(r)
	for _, f := range r.Flags {
		switch f.Name {
		case "-X":
			sends = sends || !netSafeMethod(f.Value)
		case "-x", "--preproxy", "--proxy1.0", "--socks4", "--socks4a", "--socks5", "--socks5-hostname":
			routes = append(routes, f.Value)
		case "--resolve", "--connect-to": // host:port:where
			if parts := strings.SplitN(f.Value, ":", 3); len(parts) == 3 {
				routes = append(routes, strings.Split(parts[2], ",")...)
			}
		default:
			curlInput(r, f)
		}
	}
	for _, address := range urls {
		if name, ok := action.FilePath(address); ok && r.Has("-T") {
			r.UseThrough(Write, name, "-T")
		}
	}
	curlOutputs(r, urls)
	netReach(r, slices.Concat(urls, routes), sends)
}

// curlGlob marks the part of a URL or file name that curl expands: {a,b} or [1-9].
func curlGlob(r *Run, text string) string {
	switch {
	case r.Has("-g"):
		return text
	case strings.Contains(text, "::"): // an IPv6 address
		return netComputed(text, "{")
	}
	return netComputed(text, "{[")
}

// curlInput reports the files that an option's value names.
func curlInput(r *Run, f action.Flag) {
	switch f.Name {
	case "--data-urlencode", "--url-query", "--variable": // name@file, unless "=" comes first
		if at := strings.IndexAny(f.Value, "=@"); at >= 0 && f.Value[at] == '@' {
			r.UseThrough(Read, f.Value[at+1:], f.Name)
		}
	case "-F": // name=@a,b;type=t or name=<file
		_, content, _ := strings.Cut(f.Value, "=")
		if strings.HasPrefix(content, "@") || strings.HasPrefix(content, "<") {
			for part := range strings.SplitSeq(content[1:], ",") {
				name, _, _ := strings.Cut(part, ";")
				r.UseThrough(Read, strings.Trim(name, `" `), f.Name)
			}
		}
		if _, headers, ok := strings.Cut(content, "headers=@"); ok {
			name, _, _ := strings.Cut(headers, ";")
			r.UseThrough(Read, name, f.Name)
		}
	case "-T":
		if f.Value != "." {
			r.UseThrough(Read, curlGlob(r, f.Value), f.Name)
		}
	case "-b":
		if !strings.Contains(f.Value, "=") && word.Known(f.Value) {
			r.UseThrough(Read, f.Value, f.Name)
		}
	case "-w":
		for _, rest := range strings.Split(f.Value, "%output{")[1:] {
			name, _, _ := strings.Cut(rest, "}")
			r.UseThrough(Write, strings.TrimPrefix(name, ">>"), f.Name)
		}
	default:
		// --expand-output and its kin compute any option's value.
		if strings.HasPrefix(f.Name, "--expand-") {
			r.Inject(f.Name, f.Name)
		}
	}
}

func curlOutputs(r *Run, urls []string) {
	folder := r.Value("--output-dir")
	for _, name := range r.Values("-o") {
		if strings.Contains(name, "#") && slices.ContainsFunc(urls, func(u string) bool { return !word.Known(u) }) {
			name = netComputed(name, "#")
		}
		if name != "-" {
			r.UseThrough(Write, netJoin(folder, name), "-o")
		}
	}
	if r.Has("-O", "--remote-name-all") {
		for _, address := range urls {
			r.UseThrough(Write, netJoin(folder, httpFileName(address)), "-O")
		}
	}
}

// httpFileName returns the name under which a download is saved.
func httpFileName(address string) string {
	if end := strings.IndexAny(address, "?#"); end >= 0 {
		address = address[:end]
	}
	if _, rest, ok := strings.Cut(address, "://"); ok {
		address = rest
	}
	slash := strings.LastIndexByte(address, '/')
	if slash < 0 && word.Known(address) {
		return "index.html"
	}
	return cmp.Or(address[slash+1:], "index.html")
}

func httpProxies(r *Run) []string {
	var proxies []string
	for _, setting := range r.Env {
		if name, value, _ := strings.Cut(setting, "="); among("http_proxy https_proxy all_proxy", strings.ToLower(name)) {
			proxies = append(proxies, value)
		}
	}
	return proxies
}

func wgetTransfer(r *Run) {
	urls := slices.Clone(r.Operands)
	if r.Has("-i") {
		netSource(r, r.Value("-i"), "-i")
		urls = append(urls, word.Any)
	}
	// -e takes any setting of a start-up file, among them files to send and programs to run.
	for _, setting := range r.Values("-e") {
		if name, _, _ := strings.Cut(setting, "="); strings.TrimSpace(name) != "robots" {
			r.UseThrough(Code, setting, "-e")
		}
	}
	switch {
	case r.Has("-O"):
		r.UseThrough(Write, r.Value("-O"), "-O")
	case r.Has("--spider"):
	case r.Has("-r", "-m", "-p", "-x", "-i", "--content-disposition"):
		netWriteInto(r, r.Value("-P"), "-P")
	default:
		for _, address := range urls {
			r.UseThrough(Write, netJoin(r.Value("-P"), httpFileName(address)), "-P")
		}
	}
	sends := r.Has("--post-data", "--post-file", "--body-data", "--body-file") || !netSafeMethod(strings.ToUpper(cmp.Or(r.Value("--method"), "GET")))
	netReach(r, append(urls, httpProxies(r)...), sends)
}

// httpieRequest reads "[METHOD] URL [ITEM...]". The first separator in an item says what it is.
func httpieRequest(r *Run) {
	operands, sends := r.Operands, r.Has("--raw")
	if method := strings.ToUpper(r.Operand(0)); len(operands) > 1 && among("GET HEAD OPTIONS POST PUT PATCH DELETE", method) {
		operands, sends = operands[1:], sends || !netSafeMethod(method)
	} else {
		sends = sends || r.Stdin != "" && !r.Has("-I")
	}
	if len(operands) == 0 {
		return
	}
	for _, item := range operands[1:] {
		separator := item[max(0, strings.IndexAny(item, ":=@")):]
		if before, name, ok := strings.Cut(separator, "@"); ok && (before == "" || among("= := == :", before)) {
			name, _, _ = strings.Cut(name, ";")
			r.Use(Read, name)
		}
		header := strings.HasPrefix(separator, ":") && !strings.HasPrefix(separator, ":=")
		sends = sends || !header && !strings.HasPrefix(separator, "==")
	}
	address := operands[0]
	if strings.HasPrefix(address, ":") && !strings.HasPrefix(address, "://") {
		address = "localhost" + address
	}
	if r.Has("-d") && !r.Has("-o") {
		r.Use(Write, httpFileName(address))
	}
	if _, proxy, _ := strings.Cut(r.Value("--proxy"), ":"); !r.Has("--offline") {
		netReach(r, append(httpProxies(r), strings.TrimPrefix(address, "://"), proxy), sends)
	}
}
