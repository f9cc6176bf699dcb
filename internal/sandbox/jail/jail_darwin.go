package jail

// systemSandboxExec is named in full, so that nothing on PATH can stand in for it.
const systemSandboxExec sandboxExec = "/usr/bin/sandbox-exec"

// Main does nothing on macOS, where a jail needs no init.
func Main() {}

// Run runs a command under Seatbelt and returns its status, or 128+n if signal n
// ended it. It refuses unless it has just seen a dummy file refused.
func Run(spec Spec) (int, error) {
	if spec.Meanwhile != nil {
		spec.Meanwhile()
	}
	return systemSandboxExec.run(spec)
}

// Probe reports the levels at which Seatbelt was seen to refuse a dummy file.
func Probe() Support {
	var s Support
	err := systemSandboxExec.probe(false)
	if s.Rules = err == nil; s.Rules {
		err = systemSandboxExec.probe(true)
	}
	if s.Strict = err == nil; !s.Strict {
		s.Why = err.Error()
		s.Remedy = "Run Verge outside any other sandbox, since Seatbelt does not nest, or run the agent in a Linux virtual machine."
		return s
	}
	s.Gaps = []string{"a command cannot listen on a port or socket, because macOS has no loopback of the sandbox's own"}
	return s
}
