package audit_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"testing/fstest"

	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/review/audit"
	"github.com/verge/verge/internal/testenv"
)

// sampleRepositories unpacks the shared sample of public configurations.
func sampleRepositories(t testing.TB) []string {
	top := t.TempDir()
	if out, err := exec.Command(testenv.Tool(t, "tar"), "-xzf", testenv.Shared(t, "data/configs.tar.gz"), "-C", top).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	dirs, _ := filepath.Glob(filepath.Join(top, "configs", "*__*"))
	if len(dirs) == 0 {
		t.Fatal("the sample is empty")
	}
	return dirs
}

// TestFingerprintsSurviveACopy guards baselines against a check whose findings
// depend on the folder's place, or on the order of a map.
func TestFingerprintsSurviveACopy(t *testing.T) {
	t.Parallel()
	describe := func(dir string) (all []string) {
		report, err := audit.Run(dir, audit.Options{})
		if err != nil {
			t.Fatal(err)
		}
		for _, f := range report.Findings {
			if f.ID == "audit-incomplete" {
				t.Errorf("%s: %s", dir, f.Message)
			}
			all = append(all, f.Fingerprint+" "+f.ID+" "+describeFinding(f))
		}
		return all
	}
	copies := sampleRepositories(t)
	for i, dir := range sampleRepositories(t) {
		moved := copies[i] + "-moved"
		if err := os.Rename(copies[i], moved); err != nil {
			t.Fatal(err)
		}
		if a, b := describe(dir), describe(moved); !slices.Equal(a, b) {
			t.Errorf("%s: a copy lacks %q", filepath.Base(dir), slices.DeleteFunc(a, func(line string) bool { return slices.Contains(b, line) }))
		}
	}
}

func BenchmarkSample(b *testing.B) {
	dirs := sampleRepositories(b)
	for b.Loop() {
		for _, dir := range dirs {
			if _, err := audit.Run(dir, audit.Options{}); err != nil {
				b.Fatal(err)
			}
		}
	}
	b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N*len(dirs)), "ms/repository")
}

func BenchmarkUserRules(b *testing.B) {
	for _, n := range []int{200, 2000} {
		b.Run(strconv.Itoa(n), func(b *testing.B) {
			home, project := b.TempDir(), b.TempDir()
			places := config.DefaultPlaces(home)
			places.Managed, places.System = "", ""
			if err := os.CopyFS(home, fstest.MapFS{settingsFile: {Data: []byte(testenv.ManyRules(n))}}); err != nil {
				b.Fatal(err)
			}
			for b.Loop() {
				if report, err := audit.Run(project, audit.Options{User: &places}); err != nil || len(report.Findings) == 0 {
					b.Fatal("no findings: ", err)
				}
			}
		})
	}
}
