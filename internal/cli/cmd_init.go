package cli

import (
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"
)

// starter is a copy of the repository's useby.yaml, which go:embed cannot reach from here.
//
//go:embed starter.yaml
var starter string

func initCommand(std *stdio) *cobra.Command {
	path := "useby.yaml"
	cmd := &cobra.Command{
		Use:     "init",
		GroupID: groupRun,
		Short:   "Write a commented useby.yaml to start from",
		Long:    "Write a commented configuration to start from. It never overwrites a file.",
		Args:    maxArgs(0),
		RunE: func(*cobra.Command, []string) error {
			if err := writeStarter(path); err != nil {
				return err
			}
			std.err.printLine(plain, "Wrote %s. Put your agent's URL in it. Then run useby check to validate it, and useby serve to start.", path)
			return nil
		},
	}
	textFlag(cmd, &path, "config", "FILE", "the file to write (default useby.yaml)", cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault))
	return cmd
}

func writeStarter(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s already exists, and was not changed; name another file with --config", path)
	} else if err != nil {
		return err
	}
	_, err = file.WriteString(starter)
	if err := errors.Join(err, file.Close()); err != nil {
		// Remove the partial file, which would make the next attempt fail.
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
