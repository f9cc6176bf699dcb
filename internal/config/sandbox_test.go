package config

import (
	"strings"
	"testing"
)

func TestSandboxFaultsNameTheirPlace(t *testing.T) {
	for text, want := range map[string]string{
		"sandbox: {level: landlock}":                   "1:18 there is no sandbox level",
		"sandbox: {ports: [70000]}":                    "1:19 \"70000\" is not a port",
		"sandbox: {hosts: [https://a.test/x]}":         "1:19 \"https://a.test/x\" is not a host",
		"sandbox: {expose: {make: ['*.pem']}}":         "1:27 sandbox.expose takes no patterns",
		"sandbox: {credentials: {T: {host: '*.a.b'}}}": "1:25 a credential needs the name of one host",
	} {
		var l layer
		if l.readPolicy(text); len(l.problems) != 1 || !strings.Contains(l.problems[0].Source.String()+" "+l.problems[0].Message, want) {
			t.Errorf("%s: want %s, got %v", text, want, l.problems)
		}
	}
}

func TestUntrustedFileOnlyRaisesTheLevel(t *testing.T) {
	for level, want := range map[string]SandboxLevel{"off": "", "strict": SandboxStrict} {
		var l layer
		var s Set
		l.readPolicy("sandbox: {level: " + level + ", hosts: [a.test], writable: [/]}")
		if s.poolSandbox(&l, false); s.Sandbox.Level != want || len(s.Sandbox.Hosts)+len(s.Sandbox.Writable) > 0 {
			t.Errorf("level %s gives %+v", level, s.Sandbox)
		}
	}
}
