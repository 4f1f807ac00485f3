package logscan

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/useby/useby/internal/core/eventlog"
)

// replacements returns the merged files that have appeared beside the files that have gone. The
// compactor deletes a file only when a merged file in the same folder holds its rows. In a folder
// with none, something else deleted the file, and it is reported as skipped.
func (s *scan) replacements(ctx context.Context, gone, listed []string) (keys []string, _ error) {
	byFolder := map[string][]string{}
	for _, key := range gone {
		byFolder[path.Dir(key)] = append(byFolder[path.Dir(key)], key)
	}
	for folder, missing := range byFolder {
		log, _, _ := strings.Cut(folder, "/")
		found, err := s.source.List(ctx, log, folder, folder+"0") // "0" follows "/".
		if err != nil {
			return nil, err
		}
		// A file that is still listed was not deleted. It may be a link to nothing.
		stillListed := map[string]bool{}
		var merged []string
		for _, key := range found {
			stillListed[key] = true
			if strings.HasPrefix(key, folder+"/"+eventlog.MergedPrefix) && !slices.Contains(missing, key) {
				merged = append(merged, key)
			}
		}
		for _, key := range missing {
			if len(merged) == 0 || stillListed[key] {
				s.coverage.Skipped = append(s.coverage.Skipped, Skipped{File: key, Reason: "it was listed, but is not there"})
			}
		}
		keys = append(keys, merged...)
	}
	if len(keys) == 0 {
		return nil, nil
	}
	known := map[string]bool{}
	for _, key := range listed {
		if strings.HasPrefix(path.Base(key), eventlog.MergedPrefix) {
			known[key] = true
		}
	}
	return slices.DeleteFunc(keys, func(key string) bool { return known[key] }), nil
}
