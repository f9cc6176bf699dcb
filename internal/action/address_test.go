package action_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/testenv"
)

var urls = [][2]string{
	{"https://user:pass@a.example/", "a.example"},
	{"https://a.example@b.example/", "b.example"},
	{"https://a.example:80@x@b.example:8443/@c.example", "b.example"},
	{"https://a.example#@b.example", "a.example"},
	{"https://a.example?@b.example", "a.example"},
	{`https://a.example\@b.example/`, "a.example"},
	{`https:\\a.example\x`, "a.example"},
	{`wss:/\/a.example`, "a.example"},
	{"http:a.example/x", "a.example"},
	{"\x01 ht\ttp://a.ex\nam\rple ", "a.example"},
	{"HTTPS://A.Example.:443", "a.example"},
	{"http://%41%2eexample/", "a.example"},
	{"http://a_b.example/", "a_b.example"},
	{"http://Bücher.example/", "xn--bcher-kva.example"},
	{"http://bu\u0308cher.example/", "xn--bcher-kva.example"},
	{"http://b%C3%BCcher.example/", "xn--bcher-kva.example"},
	{"http://XN--BCHER-KVA.example/", "xn--bcher-kva.example"},
	{"http://faß.example/", "xn--fa-hia.example"},
	{"http://r3--ü_.example/", "xn--r3--_-nva.example"},
	{"http://ａ．ｅｘａｍｐｌｅ。/", "a.example"},
	{"http://a" + strings.Repeat("\u00ad", 5000) + ".example/", "a.example"},
	{"http://3221225985/", "192.0.2.1"},
	{"http://0XC0.0x.0x201/", "192.0.2.1"},
	{"http://0300.0.02.01./", "192.0.2.1"},
	{"http://１９２。０。２。①/", "192.0.2.1"},
	{"http://0b1/", "0b1"},
	{"http://1_0/", "1_0"},
	{"http://[2001:DB8:0::1]:8080/", "2001:db8::1"},
}

func TestHost(t *testing.T) {
	others := [][2]string{
		{"git@a.example:org/repo.git", "a.example"},
		{"ftp:dir/file", "ftp"},
		{"a.example:8080", "a.example"},
		{"http://[::ffff:c000:201]/", "192.0.2.1"},
		{"*.Bücher.example", "*.xn--bcher-kva.example"},
	}
	for _, c := range slices.Concat(urls, others) {
		if got := action.Host(c[0]); got != c[1] {
			t.Errorf("Host(%.60q) = %.60q, want %q", c[0], got, c[1])
		}
	}
	if got := action.Hosts(`https://a.example\@b.example/`); !slices.Equal(got, []string{"a.example", "b.example"}) {
		t.Errorf("the readings of a backslash are %q", got)
	}
	if got := action.Hosts(`https://a.example\path`); len(got) != 1 {
		t.Errorf("a backslash without a user has the readings %q", got)
	}
}

// Node's parser follows the standard that browsers and the fetch server do.
func TestHostAgreesWithNode(t *testing.T) {
	cases, err := json.Marshal(urls)
	if err != nil {
		t.Fatal(err)
	}
	const script = `for (const [url, want] of JSON.parse(process.argv[1])) {
		const host = new URL(url).hostname.replace(/^\[|[\].]$/g, "")
		if (host !== want) console.log(url.slice(0, 60), "reaches", host, "and not", want)
	}`
	if out, err := exec.Command(testenv.Tool(t, "node"), "-e", script, string(cases)).CombinedOutput(); err != nil || len(out) > 0 {
		t.Errorf("%v\n%s", err, out)
	}
}

func FuzzHost(f *testing.F) {
	for _, c := range urls {
		f.Add(c[0])
	}
	f.Fuzz(func(t *testing.T, address string) {
		if hosts := action.Hosts(address); hosts[0] != action.Host(address) {
			t.Errorf("the first reading of %q is %q", address, hosts[0])
		}
	})
}
