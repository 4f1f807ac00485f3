// Package shared_test checks what is promised of the importable packages as a whole.
package shared_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const module = "github.com/useby/useby"

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func glob(t *testing.T, pattern string) []string {
	t.Helper()
	paths, _ := filepath.Glob(pattern)
	if len(paths) == 0 {
		t.Fatalf("nothing matches %s", pattern)
	}
	return paths
}

func TestAnotherModuleBuildsWithoutTheStackOrTheStore(t *testing.T) {
	root, err := filepath.Abs("..")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	// With this module's own requirements, it needs nothing that is not already here.
	for name, content := range map[string]string{
		"go.mod": strings.Replace(read(t, "../go.mod"), module, "example.com/outside", 1) +
			fmt.Sprintf("\nrequire %[1]s v0.0.0\nreplace %[1]s => %[2]q\n", module, root),
		"go.sum":  read(t, "../go.sum"),
		"main.go": read(t, "testdata/outside/main.go"),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	run := func(args ...string) string {
		cmd := exec.CommandContext(t.Context(), "go", args...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOPROXY=off", "GOWORK=off")
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("go %s: %v\n%s", args, err, out)
		}
		return string(out)
	}

	if got := run("run", "."); got != "built\n" {
		t.Errorf("it printed %q", got)
	}
	const heavy = `aws-cdk|jsii|constructs|cdklabs|bbolt|dynamodb|aws-lambda|huma|cobra|grpc|useby/(internal|infra)`
	for target, unwanted := range map[string]string{".": heavy, module + "/shared/client": heavy + "|a2aproject"} {
		compiled := run("list", "-deps", target)
		if !strings.Contains(compiled, module+"/shared/client\n") {
			t.Fatalf("%s does not import the client:\n%s", target, compiled)
		}
		// This is the one internal package allowed. Whatever it imports is still checked.
		compiled = strings.Replace(compiled, module+"/internal/input/retryafter\n", "", 1)
		if found := regexp.MustCompile(`.*(`+unwanted+`).*`).FindAllString(compiled, 5); found != nil {
			t.Errorf("%s compiles %q", target, found)
		}
	}
}

// The linter sees to every other kind of name.
func TestEveryExportedFieldAndValueIsDescribed(t *testing.T) {
	files := token.NewFileSet()
	for _, path := range glob(t, "*/*.go") {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(files, path, nil, parser.ParseComments)
		if err != nil {
			t.Fatal(err)
		}
		ast.FileExports(file)
		ast.Inspect(file, func(node ast.Node) bool {
			for _, name := range undescribed(node) {
				t.Errorf("%s: %s has no doc comment", files.Position(name.Pos()), name)
			}
			_, function := node.(*ast.FuncType)
			_, declared := node.(*ast.FuncDecl)
			return !function && !declared
		})
	}
}

func undescribed(node ast.Node) (names []*ast.Ident) {
	switch node := node.(type) {
	case *ast.Field:
		if node.Doc == nil && (node.Tag == nil || !strings.Contains(node.Tag.Value, ` doc:"`)) {
			return node.Names
		}
	case *ast.GenDecl:
		for _, spec := range node.Specs {
			if value, ok := spec.(*ast.ValueSpec); ok && value.Doc == nil && node.Lparen.IsValid() {
				names = append(names, value.Names...)
			}
		}
	}
	return names
}

func TestTheManualsGoIsFromTheExamples(t *testing.T) {
	words := func(code string) string { return strings.Join(strings.Fields(code), " ") }
	var examples string
	for _, path := range glob(t, "*/example_test.go") {
		examples += words(read(t, path))
	}
	blocks := regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(read(t, "../docs/reference/go.md"), -1)
	if len(blocks) == 0 {
		t.Fatal("docs/reference/go.md shows no Go")
	}
	for _, block := range blocks {
		if !strings.Contains(examples, words(block[1])) {
			t.Errorf("no Example function has this, from docs/reference/go.md:\n%s", block[1])
		}
	}
}
