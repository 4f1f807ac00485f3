package main

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/sjson"

	"github.com/useby/useby/internal/testkit/localaws/template"
)

// released returns the template that a release made from the configuration beside it. It
// lacks the metadata, code, policy documents and long texts. Never change it.
func released(t *testing.T, name string) *template.Template {
	t.Helper()
	got, err := template.Read("testdata/" + name + ".template.json")
	if err != nil {
		t.Fatal(err)
	}
	return got
}

func TestAReleasedStackUpdatesInPlace(t *testing.T) {
	fixed := fixedProperties(t, released(t, "v1/full"))
	for _, name := range []string{"v1/plain", "v1/full"} {
		for _, harm := range (update{from: released(t, name), to: newStack(name).template(t), fixed: fixed}).harms() {
			t.Errorf("%s: %s", name, harm)
		}
	}
}

// edit is a change to a template.
type edit func(t *testing.T, to *template.Template)

func logicalID(t *testing.T, in *template.Template, short string) string {
	t.Helper()
	for id := range in.Resources {
		if shortID(id) == short {
			return id
		}
	}
	t.Fatalf("the template has no %s", short)
	return ""
}

func setProperty(short, path, value string) edit {
	return func(t *testing.T, to *template.Template) {
		id := logicalID(t, to, short)
		r := to.Resources[id]
		var err error
		if r.Properties, err = sjson.SetRawBytes(r.Properties, path, []byte(value)); err != nil {
			t.Fatal(err)
		}
		to.Resources[id] = r
	}
}

func moveResource(short string) edit {
	return func(t *testing.T, to *template.Template) {
		id := logicalID(t, to, short)
		to.Resources["Moved"] = to.Resources[id]
		delete(to.Resources, id)
	}
}

func TestWhatAnUpdateWouldHarm(t *testing.T) {
	const indexes = "GlobalSecondaryIndexes"
	addIndex := func(name string) edit { return setProperty("Table", indexes+".-1", `{"IndexName":"`+name+`"}`) }
	loseOutput := func(_ *testing.T, to *template.Template) { delete(to.Outputs, "ApiUrl") }
	moveOutput := func(_ *testing.T, to *template.Template) {
		to.Outputs["LogBucket"] = json.RawMessage(`{"Value":"other"}`)
	}
	from := released(t, "v1/full")
	fixed := fixedProperties(t, from)
	for name, c := range map[string]struct {
		edits []edit
		// want is empty for a safe update.
		want string
	}{
		"a longer timeout":      {[]edit{setProperty("Deadlines", "VisibilityTimeout", "999")}, ""},
		"a moved schedule":      {[]edit{moveResource("SweeperSchedule")}, ""},
		"one new index":         {[]edit{addIndex("a")}, ""},
		"two new indexes":       {[]edit{addIndex("a"), addIndex("b")}, "2 indexes are added"},
		"no index":              {[]edit{setProperty("Table", indexes, "[]")}, "the index due"},
		"a wider index":         {[]edit{setProperty("Table", indexes+".0.Projection", `{"ProjectionType":"ALL"}`)}, "the index due"},
		"another key":           {[]edit{setProperty("Table", "KeySchema.0.AttributeName", `"pk"`)}, "Table is replaced"},
		"another type of key":   {[]edit{setProperty("Table", "AttributeDefinitions.0.AttributeType", `"B"`)}, "the key attribute"},
		"another stream":        {[]edit{setProperty("Table", "StreamSpecification.StreamViewType", `"NEW_IMAGE"`)}, "StreamSpecification changes"},
		"a named bucket":        {[]edit{setProperty("LogBucket", "BucketName", `"logs"`)}, "LogBucket is replaced"},
		"a FIFO queue":          {[]edit{setProperty("Deadlines", "FifoQueue", "true")}, "EventSourceArn refers to Deadlines"},
		"a moved API":           {[]edit{moveResource("Api")}, "Api is removed"},
		"a moved, named thing":  {[]edit{moveResource("Dashboard")}, "the name that Dashboard still has"},
		"a moved route":         {[]edit{moveResource("ApiGEThealthz")}, "the name that ApiGEThealthz still has"},
		"a lost output":         {[]edit{loseOutput}, "the output ApiUrl"},
		"an output that varies": {[]edit{moveOutput}, "the output LogBucket"},
	} {
		to := released(t, "v1/full")
		for _, change := range c.edits {
			change(t, to)
		}
		harms := update{from: from, to: to, fixed: fixed}.harms()
		if found := slices.ContainsFunc(harms, func(harm string) bool { return strings.Contains(harm, c.want) }); found != (c.want != "") {
			t.Errorf("%s: got %q, want %q", name, harms, c.want)
		}
	}
}
