package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/useby/useby/internal/testkit/localaws/template"
	"github.com/useby/useby/internal/testkit/tools"
)

// disposable holds the types that an update may remove or replace. Any other holds data or
// a position in a stream, is named outside the stack or, like a queue's policy, takes its
// successor with it when it is deleted.
var disposable = []string{
	"AWS::ApiGatewayV2::Route", "AWS::Athena::NamedQuery", "AWS::CloudWatch::Alarm", "AWS::CloudWatch::Dashboard",
	"AWS::Events::Rule", "AWS::Lambda::Permission",
}

// alsoFixed adds to the schemas' lists. These properties rename a resource, cannot be
// updated, or give the table a new stream.
var alsoFixed = map[string][]string{
	"AWS::DynamoDB::Table": {"LocalSecondaryIndexes", "StreamSpecification"},
	"AWS::Glue::Database":  {"DatabaseInput.Name"},
	"AWS::Glue::Table":     {"TableInput.Name"},
}

// uniqueNames holds the property that two resources of a type cannot share. Other types
// spell it as the last word of the type and "Name".
var uniqueNames = map[string]string{
	"AWS::ApiGatewayV2::Route": "RouteKey",
	"AWS::Athena::WorkGroup":   "Name",
	"AWS::Events::EventBus":    "Name",
	"AWS::Events::Rule":        "Name",
	"AWS::Glue::Database":      "DatabaseInput.Name",
	"AWS::Glue::Table":         "TableInput.Name",
}

const listFixedProperties = `
import json, sys
from cfnlint.schema import PROVIDER_SCHEMA_MANAGER as schemas
def fixed(schema):
    paths = schema.get("createOnlyProperties", []) + schema.get("conditionalCreateOnlyProperties", [])
    return [".".join(path.split("/")[2:]) for path in paths]
print(json.dumps({t: fixed(schemas.get_resource_schema("us-east-1", t).schema) for t in sys.argv[1:]}))`

// fixedProperties returns the properties whose change replaces a resource, for each type in
// a template. They come from AWS's schemas, which cfn-lint holds.
func fixedProperties(t *testing.T, of *template.Template) (fixed map[string][]string) {
	t.Helper()
	python, err := tools.Find("cfn-lint/bin/python")
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), python, "-I", "-c", listFixedProperties)
	for _, r := range of.Resources {
		cmd.Args = append(cmd.Args, r.Type)
	}
	var stderr strings.Builder
	cmd.Dir, cmd.Env, cmd.Stderr = t.TempDir(), []string{"HOME=" + t.TempDir(), "AWS_EC2_METADATA_DISABLED=true"}, &stderr
	printed, err := cmd.Output()
	if err == nil {
		err = json.Unmarshal(printed, &fixed)
	}
	if err != nil {
		t.Fatalf("%v\n%s", err, &stderr)
	}
	for resourceType, more := range alsoFixed {
		fixed[resourceType] = append(fixed[resourceType], more...)
	}
	return fixed
}

// update models what CloudFormation does to a stack that goes from one template to another.
type update struct {
	from, to *template.Template
	fixed    map[string][]string
}

// harms lists what the update would lose, and what would make it fail.
func (u update) harms() (found []string) {
	for _, id := range slices.Sorted(maps.Keys(u.from.Resources)) {
		old := u.from.Resources[id]
		switch fate := u.fate(id); {
		case fate != "" && !slices.Contains(disposable, old.Type):
			found = append(found, shortID(id)+" is "+fate)
		case old.Type == "AWS::DynamoDB::Table":
			found = append(found, indexHarms(old, u.to.Resources[id])...)
		}
		// CloudFormation creates resources before it deletes any.
		for _, other := range u.to.IDs(old.Type) {
			if name := nameOf(old); name != "" && name == nameOf(u.to.Resources[other]) && (other != id || u.fate(id) != "") {
				found = append(found, fmt.Sprintf("%s would be created with the name that %s still has", shortID(other), shortID(id)))
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(u.from.Outputs)) {
		if at(u.from.Outputs[name], "Value") != at(u.to.Outputs[name], "Value") {
			found = append(found, "the output "+name+" is lost or changed")
		}
	}
	return found
}

// fate returns "" for a resource that is updated in place.
func (u update) fate(id string) string {
	old := u.from.Resources[id]
	now, kept := u.to.Resources[id]
	if !kept || now.Type != old.Type {
		return "removed"
	}
	for _, path := range u.fixed[old.Type] {
		value := at(old.Properties, path)
		if value != at(now.Properties, path) {
			return "replaced, because its " + path + " changes"
		}
		for other := range u.from.Resources {
			if other != id && strings.Contains(value, `"`+other+`"`) && u.fate(other) != "" {
				return "replaced, because its " + path + " refers to " + shortID(other)
			}
		}
	}
	return ""
}

func indexHarms(old, now template.Resource) (found []string) {
	const indexes = "GlobalSecondaryIndexes"
	before := gjson.GetBytes(old.Properties, indexes+".#.IndexName").Array()
	for _, name := range before {
		index := fmt.Sprintf("%s.#(IndexName==%s).{KeySchema,Projection}", indexes, name.Raw)
		if at(old.Properties, index) != at(now.Properties, index) {
			found = append(found, "the index "+name.Str+" is removed or changed")
		}
	}
	if added := int(gjson.GetBytes(now.Properties, indexes+".#").Int()) - len(before); added > 1 {
		found = append(found, fmt.Sprintf("%d indexes are added, and an update can add only one", added))
	}
	for _, name := range gjson.GetBytes(old.Properties, "AttributeDefinitions.#.AttributeName").Array() {
		if attribute := "AttributeDefinitions.#(AttributeName==" + name.Raw + ")"; at(old.Properties, attribute) != at(now.Properties, attribute) {
			found = append(found, "the key attribute "+name.Str+" is removed or changed")
		}
	}
	return found
}

func nameOf(r template.Resource) string {
	path, listed := uniqueNames[r.Type]
	if !listed {
		path = r.Type[strings.LastIndex(r.Type, ":")+1:] + "Name"
	}
	return at(r.Properties, path)
}

// at returns the JSON at a path in a form that can be compared, or "" if there is none.
func at(document json.RawMessage, path string) string {
	return gjson.GetBytes(document, path+`|@pretty:{"sortKeys":true}|@ugly`).Raw
}
