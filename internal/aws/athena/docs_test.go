package athena

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestTheManualHasEveryColumnAndQuery(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/reference/logs.md")
	if err != nil {
		t.Fatal(err)
	}
	var rows []string
	for _, table := range Tables() {
		for _, c := range table.Columns {
			rows = append(rows, fmt.Sprintf("| `%s` | %s | %s |", c.Name, c.Type, c.Doc))
		}
	}
	for _, q := range Queries() {
		rows = append(rows, fmt.Sprintf("| `%s` |", q.Name))
	}
	for _, row := range rows {
		if !strings.Contains(string(manual), "\n"+row) {
			t.Errorf("docs/reference/logs.md lacks %s", row)
		}
	}
}
