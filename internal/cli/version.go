package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
)

// release is set by the linker, in the archives that `make release` builds.
var release string

// version describes this build. If release is not set, it uses the version that Go
// recorded: the module's after `go install`, or one derived from the commit.
func version() string {
	var recorded string
	if info, ok := debug.ReadBuildInfo(); ok {
		recorded = info.Main.Version
	}
	return fmt.Sprintf("%s (%s, %s/%s)", cmp.Or(release, recorded, "(devel)"), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
