package useby

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const module = "github.com/useby/useby"

// buildTags leave out Lambda's old RPC mode and gRPC's tracing page. The page links
// html/template, which stops the linker from dropping unused methods, and adds 6 MB.
const buildTags = "lambda.norpc,grpcnotrace"

// compile builds the named functions for Lambda, as files of those names in dir. The
// same source gives the same bytes, so a deploy leaves a function alone unless it has changed.
func compile(dir string, names ...string) error {
	source, err := findSource()
	if err != nil {
		return fmt.Errorf("finding useby's source, from the module of the working directory: %w", err)
	}
	args := []string{
		"build", "-mod=readonly", "-tags", buildTags, "-trimpath", "-buildvcs=false", "-ldflags", "-s -w",
		"-o", dir + string(filepath.Separator),
	}
	for _, name := range names {
		args = append(args, "./functions/"+name)
	}
	// The build runs in useby's own module, because the app's go.sum lacks the modules
	// that only the functions import.
	if _, err := goCommand(source, []string{"GOOS=linux", "GOARCH=arm64", "CGO_ENABLED=0", "GOWORK=off"}, args...); err != nil {
		return fmt.Errorf("building the functions: %w", err)
	}
	return nil
}

// findSource returns the folder of the version of useby that the app uses.
func findSource() (string, error) {
	// -mod=readonly makes go ignore a vendor folder, which would lack the functions.
	found, err := describeModule("", "list", "-mod=readonly", "-m", "-json", module)
	if err == nil && found.Dir == "" {
		if found.Replace != nil {
			found = *found.Replace
		}
		found, err = describeModule(os.TempDir(), "mod", "download", "-json", found.Path+"@"+found.Version)
	}
	return found.Dir, err
}

// goModule is how the go command describes a module. Dir is empty if it is not downloaded.
type goModule struct {
	Path, Version, Dir string
	Replace            *goModule
}

func describeModule(dir string, args ...string) (m goModule, err error) {
	out, err := goCommand(dir, nil, args...)
	if err == nil {
		err = json.Unmarshal(out, &m)
	}
	return m, err
}

// goCommand runs the go command in dir, and returns what it printed.
func goCommand(dir string, env []string, args ...string) ([]byte, error) {
	var stderr strings.Builder
	cmd := exec.Command("go", args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	cmd.Env = append(cmd.Environ(), env...)
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%w\n%s%s", err, &stderr, out)
	}
	return out, nil
}
