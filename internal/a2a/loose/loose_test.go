package loose

import (
	"encoding/json"
	"strings"
	"testing"
)

// FuzzAgreesWithTheStandardLibrary writes valid objects anew, with sorted keys, and
// checks that every member is found whole.
func FuzzAgreesWithTheStandardLibrary(f *testing.F) {
	f.Add([]byte(`{"b":[1,{"a":"}"}],"a":"x\\\"y\\\\","c":null,"d":{},"e":-1.5e3}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		Parse(data).Sum()
		var members map[string]json.RawMessage
		if json.Unmarshal(data, &members) != nil || members == nil {
			return
		}
		if Parse(data) == nil {
			t.Fatal("valid JSON was not parsed")
		}
		sorted, _ := json.Marshal(members)
		if err := json.Unmarshal(sorted, &members); err != nil {
			t.Fatal(err)
		}
		for name, want := range members {
			if quoted, _ := json.Marshal(name); strings.Contains(string(quoted), `\`) {
				continue
			}
			if string(want) == "null" {
				want = nil
			}
			if got := Parse(sorted).Get(name); string(got) != string(want) {
				t.Errorf("%q in %s is %s, want %s", name, sorted, got, want)
			}
		}
	})
}

func TestReadingAllocatesNothing(t *testing.T) {
	data := []byte(`{"list":[` + strings.Repeat(`{"a":[1,"b"]},`, 1000) + `0]}`)
	if allocations := testing.AllocsPerRun(5, func() { Parse(data).Get("list").Sum() }); allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}
