package memstore_test

import (
	"testing"

	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/testkit/simulation/memstore"
	"github.com/useby/useby/internal/testkit/storetest"
)

func TestPromises(t *testing.T) {
	storetest.Run(t, func(t *testing.T) storetest.Subject {
		s := memstore.New()
		return storetest.Subject{Store: s, Changes: func() (changes []store.Change) {
			for _, image := range s.Stream() {
				change, err := image.Change()
				if err != nil {
					t.Fatal(err)
				}
				changes = append(changes, change)
			}
			return changes
		}}
	})
}
