//go:build !quick

package agent

import (
	"testing"
)

func TestRealAgents(t *testing.T) {
	withRealAgents(t, func(t *testing.T, a realAgent) {
		for name, scenario := range scenarios {
			t.Run(name, func(t *testing.T) { scenario(t, a) })
		}
	})
}
