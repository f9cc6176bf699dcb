package jail

import (
	"fmt"
	"net"
	"os"
	"strings"
	"testing"
)

func TestJailStrictLimitsWrites(t *testing.T) {
	atEachLevel(t, "strict", func(_ *testing.T, w *world) {
		w.outside("echo plain > ../file; mkfifo ../fifo")
		for _, script := range []string{"touch ../new", "echo x > ../file", "chmod 777 ../file", "rm ../file", "ln -s ../file l && echo x > l"} {
			w.refused(script, "Read-only")
		}
		w.refused("exec 3<>../fifo", denied)
		w.equal(w.inside("mkdir new && mv src/main new && echo x > /dev/shm/jail-test && cat new/main ../file"), "plain\nplain")
		w.outside("test ! -e /dev/shm/jail-test")
	})
}

func (w *world) listen(network, address string) net.Listener {
	l, err := net.Listen(network, address)
	if err != nil {
		w.t.Fatal(err)
	}
	w.t.Cleanup(func() { l.Close() })
	go greet(0, l)
	return l
}

func TestJailStrictReachesOnlyItsPorts(t *testing.T) {
	atEachLevel(t, "strict", func(_ *testing.T, w *world) {
		read := fmt.Sprint("cat < /dev/tcp/127.0.0.1/", w.listen("tcp", "127.0.0.1:0").Addr().(*net.TCPAddr).Port)
		w.equal(w.outside(read), "served 0")
		w.refused(read, "refused")
		w.Strict.Ports = []int{80, 3128}
		w.equal(w.inside("cat < /dev/tcp/127.0.0.1/3128; cat < /dev/tcp/127.0.0.1/80"), "served 3128\nserved 80")
		w.equal(w.inside("tail -n +2 /proc/net/route"), "")
	})
}

func TestJailStrictReachesOnlyItsSockets(t *testing.T) {
	for _, abi := range []int{landlockABI(), min(landlockABI(), 4)} {
		t.Run(fmt.Sprint("Landlock ", abi), func(t *testing.T) {
			w := newWorld(t)
			w.need("python3")
			w.ABI, w.Strict = abi, &Strict{Writable: []string{w.dir}, Sockets: []string{w.home + "/allowed"}}
			connect := func(address string) string {
				return `python3 -c 'import socket; s = socket.socket(socket.AF_UNIX); s.connect("` + address + `"); print(s.recv(99).decode())'`
			}
			w.listen("unix", w.home+"/allowed")
			w.equal(w.inside(connect(w.home+"/allowed")), "served 0")
			for _, address := range []string{w.home + "/other", w.dir + "/other", "@" + w.home} {
				w.listen("unix", address)
				script := connect(strings.Replace(address, "@", `\0`, 1))
				w.equal(w.outside(script), "served 0")
				w.refused(script, "Errno")
			}
			w.inside(`python3 -c 'import socket; s, c = socket.socket(socket.AF_UNIX), socket.socket(socket.AF_UNIX); s.bind("own"); s.listen(); c.connect("own")'`)
			w.refused(`python3 -c 'import socket; socket.socket(socket.AF_PACKET, socket.SOCK_RAW)'`, "not supported")
			if abi >= abiScopes {
				w.refused(fmt.Sprint("kill -0 ", os.Getpid()), "not permitted")
			}
		})
	}
}

func TestJailSaysWhyNamespacesAreRefused(t *testing.T) {
	w := newWorld(t)
	w.need("unshare")
	// The limit belongs to the new namespace, so the machine's stays as it is.
	out := w.outside(`unshare -Ur sh -c 'echo 0 > /proc/sys/user/max_user_namespaces && $SELF probe; $JAIL echo ran; echo status $?'`)
	for _, want := range []string{"Rules:false Strict:false Weak:true", "user.max_user_namespaces is 0", "=15000\nstatus 2"} {
		if !strings.Contains(out, want) {
			t.Errorf("no %q in:\n%s", want, out)
		}
	}
}

func TestDiagnose(t *testing.T) {
	for _, c := range []struct{ file, text, want string }{
		{"/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1", "AppArmor keeps"},
		{"/proc/sys/kernel/unprivileged_userns_clone", "0", "ordinary users may not"},
		{"/proc/self/status", "Seccomp:\t2", "a container's profile"},
		{"", "", "the cause"},
	} {
		why, remedy, appArmor := diagnose("the cause", false, func(file string) string { return map[string]string{c.file: c.text}[file] })
		if !strings.HasPrefix(why, c.want) || remedy == "" || appArmor != (c.want == "AppArmor keeps") {
			t.Errorf("%s: got %q, %q, %v", c.file, why, remedy, appArmor)
		}
	}
}

func TestAppArmorProfileNamesOneFile(t *testing.T) {
	if got := AppArmorProfile(`/opt/a b/"*`); !strings.Contains(got, `profile verge "/opt/a b/\042\052" flags`) {
		t.Error(got)
	}
}
