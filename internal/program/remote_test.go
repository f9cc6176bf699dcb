package program

import (
	"slices"
	"strings"
	"testing"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/tree"
)

// Each command must have a reading with the subcommand, operands and option that
// a deny rule for the other spelling looks for.
func TestRemoteSpellings(t *testing.T) {
	for _, c := range []struct{ command, words, flag string }{
		{"gh api repos/o/r/labels/x --method=delete", "gh api", "-X DELETE"},
		{"gh api -XDELETE repos/o/r/labels/x", "gh api", "-X DELETE"},
		{"gh api repos/o/r/labels -f name=x", "gh api", "-X POST"},
		{"gh api graphql -f query=mutation{a}", "gh api", "-X POST"},
		{"gh api -X put /repos/o/r/pulls/1/merge?x=1", "gh pr merge", ""},
		{"gh api graphql -f query=mutation{mergePullRequest}", "gh pr merge", ""},
		{"gh api -X DELETE repos/o/r", "gh repo delete", ""},
		{"gh -R o/r pr merge 1", "gh pr merge 1", ""},
		{"gh pr --repo o/r merge 1", "gh pr merge 1", ""},
		{"gh auth status -t", "gh auth token", ""},
		{"curl --json {} x.test", "curl", "-X POST"},
		{"curl -sXdelete x.test", "curl", "-X DELETE"},
		{"rsync -a --delete-after a b", "rsync", "--delete "},
		{"docker -c prod image push x", "docker push x", ""},
		{"docker -c prod image push x", "docker image push", ""},
		{"docker container remove --force x", "docker rm x", "-f "},
		{"docker buildx build -o type=registry .", "docker push", ""},
		{"docker-compose -f a.yml down --volumes", "docker compose down", "-v "},
		{"kubectl -n x delete deploy/api", "kubectl delete deployment api", ""},
		{"kubectl delete Deployments.apps api", "kubectl delete deployment api", ""},
		{"kubectl get pods,secrets", "kubectl get secret", ""},
		{"kubectl delete pod/a ns/prod", "kubectl delete namespace prod", ""},
		{"helm del api", "helm uninstall api", ""},
		{"terraform -chdir=x apply --destroy", "terraform destroy", ""},
		{"terragrunt run-all destroy", "terragrunt destroy", ""},
		{"gcloud beta run deploy", "gcloud run deploy", ""},
		{"vercel --prod", "vercel deploy", ""},
	} {
		if !hasReading(c.command, c.words, c.flag) {
			t.Errorf("%s is not read as %s %s", c.command, c.words, c.flag)
		}
	}
}

func TestRemoteNearMisses(t *testing.T) {
	for _, c := range []struct{ command, words, flag string }{
		{"gh api repos/o/r/pulls/1/merge", "gh pr merge", ""},
		{"gh api graphql -f query={viewer{login}}", "gh api", "-X POST"},
		{"gh api -X GET search/issues -f q=x", "gh api", "-X POST"},
		{"curl -G -d q=x x.test", "curl", "-X POST"},
		{"docker build --push=false .", "docker push", ""},
		{"kubectl delete services.serving.knative.dev x", "kubectl delete service x", ""},
		{"terraform plan -destroy", "terraform destroy", ""},
	} {
		if hasReading(c.command, c.words, c.flag) {
			t.Errorf("%s is read as %s %s", c.command, c.words, c.flag)
		}
	}
}

func hasReading(command, words, flag string) bool {
	r := new(Catalog).Parse(strings.Fields(command))
	return slices.ContainsFunc(append(r.Also, r.Command), func(c *action.Command) bool {
		read := strings.Join(slices.Concat([]string{c.Program}, c.Sub, c.Operands), " ")
		return strings.HasPrefix(read+" ", words+" ") &&
			(flag == "" || slices.ContainsFunc(c.Flags, func(f action.Flag) bool { return f.Name+" "+f.Value == flag }))
	})
}

// sqlQuietWorld has no files and drops what it is told.
type sqlQuietWorld struct{ World }

func (sqlQuietWorld) Emit(action.Effect)                 {}
func (sqlQuietWorld) Touch(string, Use)                  {}
func (sqlQuietWorld) Make(string, string, tree.Node)     {}
func (sqlQuietWorld) Start(Child) string                 { return "" }
func (sqlQuietWorld) Unfold(text string) string          { return text }
func (sqlQuietWorld) Text(string, string) (string, bool) { return "", false }
func (sqlQuietWorld) Tree() *tree.View                   { return tree.New("") }

func FuzzDatabaseText(f *testing.F) {
	for _, seed := range []string{`\copy (select 1) to x`, ".import a b", "select $a$ ' $a$, E'\\''; \\g |cat", "system ls", "/* -- '", `\x \\ \o`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, name := range []string{"psql", "mysql", "sqlite3", "duckdb"} {
			size := 0
			for token := range sqlTokens(text, name) {
				if size++; size > len(text) {
					t.Fatalf("%s: no progress at %q", name, token.text)
				}
			}
			new(Catalog).Parse([]string{name}).Describe(sqlQuietWorld{}, text)
		}
	})
}
