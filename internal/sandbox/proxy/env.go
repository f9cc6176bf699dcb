package proxy

import (
	"strings"
)

// Env gives the variables for a command that finds the proxy at 127.0.0.1:port:
// where the proxy is, each credential's placeholder, and the certificates to
// trust. They must replace variables of the same name, not stand beside them.
//
// Loopback means the jail's own, so that a test can reach a server it started.
// A loopback name that a rule names goes through the proxy, to the machine outside.
func (p *Proxy) Env(port int) []string {
	var direct []string
	for _, host := range []string{"localhost", "127.0.0.1", "::1", "0.0.0.0"} {
		if ok, named, _ := p.config.Allow(host, 0); !ok || !named {
			direct = append(direct, host)
		}
	}
	address, inside := "http://"+loopback(port), strings.Join(direct, ",")
	env := []string{"NODE_USE_ENV_PROXY=1", "CARGO_HTTP_PROXY=" + address}
	both := func(value string, names ...string) {
		for _, name := range names {
			env = append(env, name+"="+value, strings.ToUpper(name)+"="+value)
		}
	}
	// A tool's own variable is needed to override a proxy in its configuration file.
	both(address, "http_proxy", "https_proxy", "all_proxy", "npm_config_proxy", "npm_config_https_proxy", "pip_proxy")
	both(inside, "no_proxy", "npm_config_noproxy")
	for _, s := range p.secrets {
		env = append(env, s.Variable+"="+s.placeholder)
	}
	return append(env, p.trust...)
}
