package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/useby/useby/internal/humanize"
	"github.com/useby/useby/internal/input/timestamp"
	"github.com/useby/useby/shared/policy"
)

// funcFlag is a flag that a function reads.
type funcFlag struct {
	kind string
	set  func(string) error
}

func (p funcFlag) Set(value string) error { return p.set(value) }
func (p funcFlag) Type() string           { return p.kind }
func (funcFlag) String() string           { return "" }

// onceFlag adds a flag that is refused if it is empty or repeated. An unset shell
// variable must not widen a filter to every task, nor a second value hide the first.
func onceFlag(cmd *cobra.Command, name, kind, usage string, set func(string) error) {
	var first string
	cmd.Flags().Var(funcFlag{kind, func(value string) error {
		// The same value again is harmless, and completion parses the line twice.
		switch first = cmp.Or(first, value); {
		case value != first:
			return errors.New("is given twice; keep one")
		case strings.TrimSpace(value) == "":
			return errors.New("is empty; give it a value, or leave it out")
		}
		return set(value)
	}}, name, usage)
}

func textFlag(cmd *cobra.Command, target *string, name, kind, usage string, complete cobra.CompletionFunc) {
	onceFlag(cmd, name, kind, usage, func(value string) error {
		*target = value
		return nil
	})
	completeFlag(cmd, name, complete)
}

func durationFlag(cmd *cobra.Command, target *policy.Duration, name, usage string) {
	onceFlag(cmd, name, "DURATION", usage, func(value string) error { return target.UnmarshalText([]byte(value)) })
	completeFlag(cmd, name, cobra.NoFileCompletions)
}

func timeFlag(cmd *cobra.Command, target *time.Time, name, usage string) {
	onceFlag(cmd, name, "TIME", usage, func(value string) (err error) {
		*target, err = timestamp.Parse(value)
		return err
	})
	completeFlag(cmd, name, cobra.NoFileCompletions)
}

func choiceFlag[S ~string](cmd *cobra.Command, target *S, name string, choices ...S) {
	var words []string
	for _, choice := range choices {
		words = append(words, string(choice))
	}
	onceFlag(cmd, name, strings.ToUpper(name), "only this "+name+": "+strings.Join(words, ", "), func(value string) error {
		if !slices.Contains(words, value) {
			return fmt.Errorf("unknown %s %q; %s", name, value, humanize.Hint(value, words))
		}
		*target = S(value)
		return nil
	})
	completeFlag(cmd, name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
}

// pairsFlag adds a flag that is repeated for each NAME=VALUE.
func pairsFlag(cmd *cobra.Command, target *map[string]string, name, usage string) {
	cmd.Flags().Var(funcFlag{"NAME=VALUE", func(pair string) error {
		key, value, ok := strings.Cut(pair, "=")
		if !ok || key == "" {
			return errors.New("needs NAME=VALUE")
		}
		if first, taken := (*target)[key]; taken && first != value {
			return fmt.Errorf("%q is given twice; keep one", key)
		}
		if *target == nil {
			*target = map[string]string{}
		}
		(*target)[key] = value
		return nil
	}}, name, usage)
	completeFlag(cmd, name, cobra.NoFileCompletions)
}

func reasonFlag(cmd *cobra.Command, target *string, usage string) {
	textFlag(cmd, target, "reason", "TEXT", usage, cobra.NoFileCompletions)
}

func completeFlag(cmd *cobra.Command, name string, complete cobra.CompletionFunc) {
	if err := cmd.RegisterFlagCompletionFunc(name, complete); err != nil {
		panic(err) // The flag is misspelt in this package.
	}
}

// explainFlagError rewords the flag parser's errors as the cause and the fix.
func explainFlagError(cmd *cobra.Command, err error) error {
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		return usageErrorf("--%s: %v", invalid.GetFlag().Name, invalid.Unwrap())
	}
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && unknown.GetSpecifiedShortnames() == "" {
		var known []string
		cmd.Flags().VisitAll(func(f *pflag.Flag) { known = append(known, "--"+f.Name) })
		typed := "--" + unknown.GetSpecifiedName()
		return usageErrorf("unknown flag %q; %s", typed, humanize.Hint(typed, known))
	}
	return usageError{err}
}
