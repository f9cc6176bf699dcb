package redact

import (
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

// In each case, «…» surrounds exactly what must go.
var cases = []string{
	`API_KEY=«abc123» npm start`,
	`export DB_PASSWORD="«two words»" && make`,
	`PGPASSWORD='«it'\''s»' psql`,
	`PASSWORD=«a\ b» run`,
	`SECRET_KEY_BASE=«f00d»; ls`,
	`KEY=«abc»`,
	`sh -c "X=1 TOKEN=«abc»" next`,
	`docker run -e "PASSWORD=«a b»" image`,
	`tool --password «hunter2» --verbose`,
	"tool --token \\\n  «hunter2»",
	`tool '--password=«it'\''s long»' file`,
	`tool --api-key=«abc» file`,
	`tool --client-secret '«a b»' file`,
	`java -Ddb.password=«abc» -jar x.jar`,
	`kubectl create secret generic x --from-literal=password=«abc»`,
	`helm install --set auth.rootPassword=«abc» db`,
	`aws configure set aws_secret_access_key «abc/def»`,
	`echo //registry.example.com/:_authToken=«abc» >> .npmrc`,
	`{"user":"me","password":"«a\"b»","n":1}`,
	`{"clientSecret": «12345», "n": 1}`,
	`{"credentials": «{"a": "}", "b": [1]}», "n": 1}`,
	`curl -d "{\"apiKey\": \"«a b»\"}" x`,
	`{'token': '«abc»'}`,
	`password = "«abc»"`,
	`token := "«abc»"`,
	"db:\n  password: «abc»\n  host: x",
	`Server=x;Pwd=«abc»;Database=y`,
	`curl -H "Authorization: Bearer «abc.def»" https://example.com`,
	`curl -H 'authorization:Basic «dTpw»' x`,
	`curl -H 'X-Api-Key: «abc»' -H 'Accept: text/plain'`,
	`curl -H "Cookie: «a=b; c=d»" x`,
	`curl -H Authorization: «Digest username=me»`,
	`http example.com X-Auth-Token:«abc»`,
	`send Bearer «0123456789abcdef»`,
	`curl -u «me:pw» https://example.com`,
	`curl 'https://example.com/?a=1&b=2' -sSu «me:pw»`,
	`/usr/bin/curl -u«me:pw» x | sort -u file`,
	`curl --user=«me:pw» x`,
	`mysql -u root -p«hunter2» db`,
	`mysql -e 'a; b' -p'«a b»' db; mkdir -pv x`,
	`sshpass -p «pw» ssh -p 22 host`,
	`docker login -u me -p «pw» && docker run -p 80:80 x`,
	`redis-cli -a «pw» ping`,
	`psql -c "ALTER USER me PASSWORD '«pw»'"`,
	`CREATE USER me IDENTIFIED BY '«pw»';`,
	`git clone https://«me:pw»@example.com/x.git`,
	`git clone https://«abc123»@example.com/x.git`,
	`DATABASE_URL=postgres://«me:p@ss»@db:5432/x`,
	`psql postgres://«me:a/b#c»@db/x`,
	`redis://«:pw»@db`,
	`https://example.com/?page=2&access_token=«abc»&key=«def»#top`,
	`https://example.com/x?X-Amz-Signature=«f00d»`,
	`https://hooks.slack.com/services/«T0/B0/xyz»`,
	`echo «ghp_` + strings.Repeat("a", 36) + `» | gh auth login --with-token`,
	`x-«sk-ant-api03-` + strings.Repeat("Ab1", 10) + `»`,
	`printf 'a\n«AKIA` + strings.Repeat("X", 16) + `»'`,
	`a%20«xoxb-` + strings.Repeat("1", 12) + `»`,
	`«eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln» rest`,
	"echo '-----BEGIN RSA PRIVATE KEY-----«\nMIIE\nabcd\n»-----END RSA PRIVATE KEY-----' > k",
	"-----BEGIN OPENSSH PRIVATE KEY-----«\nb3Blbn»",
	`TOKEN=«hunter2»; login «hunter2»`,

	`grep -r API_KEY .`,
	`cat .env secrets/token.txt`,
	`TOKEN=$(cat ~/.token) deploy`,
	`TOKEN="$(cat ~/.token)" deploy --token "$TOKEN" --password ${PW}`,
	`curl -H "Authorization: Bearer $TOKEN" x`,
	`TOKEN_FILE=/run/t max_tokens=5 AUTHOR=me sortKey=a`,
	`sort -u --key=2 file; mkdir -p dir; git push -u origin main`,
	`mysql -p db`,
	`echo "=== TESTS PASS ==="`,
	`docker login --password-stdin example.com`,
	`psql --no-password db`,
	`npm run token:refresh`,
	`open /run/secret: permission denied`,
	`src/auth.js: line 12`,
	`ssh://git@example.com/x https://example.com:8080/@me/x`,
	`pip install sk-learn-example-project-name task-1234567890123456789`,
	"-----BEGIN CERTIFICATE-----\nMIIE\n-----END CERTIFICATE-----",
}

// expand returns a case's input and the wanted output.
func expand(c string) (input, want string) {
	for {
		before, rest, ok := strings.Cut(c, "«")
		secret, after, _ := strings.Cut(rest, "»")
		input, want, c = input+before+secret, want+before, after
		if !ok {
			return input, want
		}
		want += Mark
	}
}

func TestText(t *testing.T) {
	for _, c := range cases {
		input, want := expand(c)
		if got := Text(input); got != want {
			t.Errorf("Text(%q)\n got %q\nwant %q", input, got, want)
		}
	}
}

func TestClipNeverShowsPartOfASecret(t *testing.T) {
	for _, c := range cases {
		input, want := expand(c)
		for limit := range len(input) {
			got, clipped := strings.CutSuffix(new(Redactor).Clip(input, limit), "…")
			if !clipped || !strings.HasPrefix(want, got) {
				t.Errorf("Clip(%q, %d) = %q, which does not start %q", input, limit, got, want)
			}
		}
	}
}

func TestRedactorRemembers(t *testing.T) {
	var r Redactor
	r.Clip("TOKEN=hunter2 PASS=a; login $TOKEN", 100)
	if got, want := r.Clip("login hunter2 a", 100), "login "+Mark+" a"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAnySecretInAnyPlace(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secret := rapid.StringMatching(`Zq[A-Za-z0-9+_.=!%-]{6,40}`).Draw(t, "secret")
		place := rapid.SampledFrom([]string{
			"TOKEN=§", "--password '§'", `"api_key": "§"`, "https://me:§@example.com", "curl -u me:§", "mysql -p§",
			`-H "Authorization: Bearer §"`, "https://example.com/?secret=§",
		}).Draw(t, "place")
		before, _ := expand(rapid.SampledFrom(cases).Draw(t, "before"))
		text := before + "\n" + strings.Replace(place, "§", secret, 1) + "\nls"
		if got := Text(text); strings.Contains(got, "Zq") {
			t.Fatalf("Text(%q) = %q", text, got)
		}
	})
}

func FuzzClip(f *testing.F) {
	for _, c := range cases {
		input, _ := expand(c)
		f.Add(input, uint16(20))
	}
	f.Fuzz(func(t *testing.T, text string, limit uint16) {
		got := new(Redactor).Clip(text, int(limit))
		if utf8.ValidString(text) && !utf8.ValidString(got) {
			t.Errorf("Clip(%q, %d) = %q splits a character", text, limit, got)
		}
		if kept, _, _ := strings.Cut(got, Mark); !strings.HasPrefix(text, strings.TrimSuffix(kept, "…")) {
			t.Errorf("Clip(%q, %d) = %q changes other text", text, limit, got)
		}
	})
}

// BenchmarkText shows that no repeated pattern makes the scan quadratic.
func BenchmarkText(b *testing.B) {
	for _, unit := range []string{
		"go test ./... -run TestX && git status; ", "a://", "sk-", "token=$(", `token="$(`, "bearer '", `"token":{`, "-----BEGIN ", `token"`, "TOKEN=aaaaaa ",
	} {
		text := strings.Repeat(unit, 1<<18/len(unit))
		b.Run(unit, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				Text(text)
			}
		})
	}
}

func TestTheShortestTokenOfEachShapeIsFound(t *testing.T) {
	for _, s := range shapes {
		if got := Text("a " + s.prefix + strings.Repeat("7", s.least) + " b"); got != "a "+Mark+" b" {
			t.Errorf("%s: %s", s.prefix, got)
		}
	}
}
