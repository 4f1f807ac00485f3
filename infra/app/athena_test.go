package main

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/useby/useby/internal/aws/athena"
)

func TestTheTablesProjectTheLogsPartitions(t *testing.T) {
	type column struct{ Name, Type, Comment string }
	tables := propertiesByID[struct {
		DatabaseName string
		TableInput   struct {
			Name              string
			Parameters        map[string]string
			PartitionKeys     []column
			StorageDescriptor struct {
				Columns   []column
				Location  string
				SerdeInfo struct{ SerializationLibrary string }
			}
		}
	}](t, plain, "AWS::Glue::Table")
	equal(t, "tables", slices.Collect(maps.Keys(tables)), []string{"Athenaoutcomes", "Athenaevents"})

	for _, log := range athena.Tables() {
		table := tables["Athena"+log.Name]
		in, folder := table.TableInput, "s3://LogBucket/"+log.Name+"/"
		for _, c := range [][2]string{
			{table.DatabaseName + "." + in.Name, "AthenaDatabase." + log.Name},
			{in.StorageDescriptor.Location, folder},
			{in.StorageDescriptor.SerdeInfo.SerializationLibrary, "org.openx.data.jsonserde.JsonSerDe"},
			{in.PartitionKeys[0].Name + " " + in.PartitionKeys[0].Type, "dt string"},
			{in.Parameters["projection.enabled"], "true"},
			{in.Parameters["projection.dt.type"], "date"},
			{in.Parameters["projection.dt.format"], "yyyy-MM-dd"},
			{in.Parameters["projection.dt.range"], "2025-01-01,NOW"},
			{in.Parameters["storage.location.template"], folder + "dt=${dt}/"},
		} {
			if c[0] != c[1] {
				t.Errorf("%s: got %q, want %q", log.Name, c[0], c[1])
			}
		}

		var got []athena.Column
		// Glue takes a comment of one short line. A timestamp column cannot read RFC 3339.
		allowed := regexp.MustCompile(`^[a-z_]+ (string|boolean|bigint) [ -~]{1,255}$`)
		for _, c := range in.StorageDescriptor.Columns {
			got = append(got, athena.Column{Name: c.Name, Type: c.Type, Doc: c.Comment})
			if !allowed.MatchString(c.Name + " " + c.Type + " " + c.Comment) {
				t.Errorf("%s has the column %+v", log.Name, c)
			}
		}
		if !slices.Equal(got, log.Columns) {
			t.Errorf("%s has the columns %v, want %v", log.Name, got, log.Columns)
		}
	}
}

func TestTheWorkGroupLimitsScansAndEncryptsResults(t *testing.T) {
	got := decode[map[string]json.RawMessage](t, resource(t, "AthenaWorkGroup").Properties)
	for property, want := range map[string]string{
		"Name":                  `"` + unique + `"`,
		"RecursiveDeleteOption": `true`,
		"WorkGroupConfiguration": `{"BytesScannedCutoffPerQuery":100000000000,"EnforceWorkGroupConfiguration":true,` +
			`"ResultConfiguration":{"EncryptionConfiguration":{"EncryptionOption":"SSE_S3"},"OutputLocation":"s3://QueryResults/"}}`,
	} {
		if string(got[property]) != want {
			t.Errorf("%s is %s, want %s", property, got[property], want)
		}
	}
	database := decode[struct{ DatabaseInput struct{ Name string } }](t, resource(t, "AthenaDatabase").Properties)
	if want := strings.ReplaceAll(unique, "-", "_"); database.DatabaseInput.Name != want {
		t.Errorf("the database is named %s, want %s", database.DatabaseInput.Name, want)
	}
}

func TestEveryQueryIsSavedInTheWorkGroup(t *testing.T) {
	var got, want []string
	for _, q := range propertiesByID[struct{ Name, WorkGroup, Database, QueryString string }](t, plain, "AWS::Athena::NamedQuery") {
		got = append(got, q.WorkGroup+" "+q.Database+" "+q.Name+" "+q.QueryString)
	}
	for _, q := range athena.Queries() {
		want = append(want, "AthenaWorkGroup AthenaDatabase "+q.Name+" "+q.SQL(time.Time{}, time.Time{}))
	}
	equal(t, "queries", got, want)
}
