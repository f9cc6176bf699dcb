package verge_test

import (
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// A caller can name no internal type, so none may appear in what is exported.
func TestNoInternalTypeIsExported(t *testing.T) {
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(strings.TrimSpace(output(t, exec.Command("go", "list", "-export", "-f", "{{.Export}}", path))))
	})
	for _, path := range []string{"github.com/verge/verge", "github.com/verge/verge/vergemcp"} {
		pkg, err := compiled.Import(path)
		check(t, err)
		var objects []types.Object
		for _, name := range pkg.Scope().Names() {
			objects = append(objects, pkg.Scope().Lookup(name))
		}
		for i := 0; i < len(objects); i++ {
			object := objects[i]
			if !object.Exported() {
				continue
			}
			spelled := types.Unalias(object.Type()).String()
			if _, declared := object.(*types.TypeName); declared {
				for method := range types.NewMethodSet(types.NewPointer(object.Type())).Methods() {
					objects = append(objects, method.Obj())
				}
				if fields, ok := object.Type().Underlying().(*types.Struct); ok {
					for field := range fields.Fields() {
						objects = append(objects, field)
					}
				} else {
					spelled += object.Type().Underlying().String()
				}
			}
			if strings.Contains(spelled, "/internal/") {
				t.Errorf("%s exposes %s", object.Name(), spelled)
			}
		}
	}
}
