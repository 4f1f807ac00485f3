package secret

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/useby/useby/internal/input/textfile"
)

// maxFileBytes is the most that Secrets Manager holds, so a secret fits both runtimes.
const maxFileBytes = 64 << 10

// Dir reads each secret from its environment variable, or else from the file of the same
// name in this folder. It follows symbolic links, which Kubernetes mounts in place of files.
type Dir string

// Secret implements Source.
func (d Dir) Secret(_ context.Context, ref string) (string, error) { return Lookup(ref, d.read) }

func (d Dir) read(name string) (string, error) {
	if text, err := ReadEnv(name); err == nil {
		return text, nil
	}
	// A name such as /prod/token is common in Secrets Manager.
	file := strings.TrimLeft(name, "/")
	if !filepath.IsLocal(file) {
		return "", fmt.Errorf("secret %q cannot be a file in %s: rename it, or set %s", name, d, EnvVar(name))
	}
	path := filepath.Join(string(d), file)
	value, err := readFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("secret %q is not set: put its value in the file %s, or in the environment variable %s", name, path, EnvVar(name))
	} else if err != nil {
		return "", fmt.Errorf("secret %q: %w", name, err)
	}
	return value, nil
}

func readFile(path string) (string, error) {
	// Opening a named pipe would block, so the file is checked first.
	switch info, err := os.Stat(path); {
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return "", fmt.Errorf("%s is not a file; check what is mounted there", path)
	case info.Size() > maxFileBytes:
		return "", fmt.Errorf("%s is larger than 64 KiB; it must hold only the value", path)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	data, err = textfile.Decode(data)
	switch value := strings.TrimSpace(string(data)); {
	case err != nil, strings.ContainsRune(value, utf8.RuneError), strings.ContainsRune(value, 0):
		return "", fmt.Errorf("%s is not UTF-8 text; save it as UTF-8", path)
	case value == "":
		return "", fmt.Errorf("%s is empty", path)
	case jsonStart.MatchString(value):
		// JSON may have several lines. Lookup checks the value that it takes.
		return value, nil
	case strings.ContainsAny(value, "\r\n"):
		// Every secret is a token, a key or a URL. Taken whole, it would fail far from here.
		return "", fmt.Errorf("%s has more than one line; it must hold only the value", path)
	case strings.ContainsFunc(value, unicode.IsControl):
		return "", fmt.Errorf("%s has a tab or another control character; it must hold only the value", path)
	default:
		return value, nil
	}
}
