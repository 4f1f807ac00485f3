package main

import (
	"encoding/json"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/useby/useby/internal/testkit/localaws/template"
)

// unique is the prefix of the names in the stack "useby". If it changed, CloudFormation
// would replace those resources.
const unique = "useby-6a00b85b"

// generated matches what CDK adds around the path that a logical id is made from.
var generated = regexp.MustCompile(`^Useby|[0-9A-F]{8}$`)

func shortID(id string) string { return generated.ReplaceAllString(id, "") }

// decode decodes part of a template, and writes each reference in short form: Table, or
// Table.Arn.
func decode[T any](t *testing.T, part json.RawMessage) T {
	t.Helper()
	decoded, err := template.Decode[T](part, func(id, attribute string) (string, error) {
		return strings.TrimSuffix(shortID(id)+"."+attribute, "."+template.Ref), nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return decoded
}

// resource returns one of the full stack's resources.
func resource(t *testing.T, short string) template.Resource {
	t.Helper()
	for id, r := range full.template(t).Resources {
		if shortID(id) == short {
			return r
		}
	}
	t.Fatalf("the template has no %s", short)
	return template.Resource{}
}

// propertiesByID returns the properties of each resource of a type, by its short id.
func propertiesByID[T any](t *testing.T, s *stack, resourceType string) map[string]T {
	t.Helper()
	all := map[string]T{}
	for _, id := range s.template(t).IDs(resourceType) {
		all[shortID(id)] = decode[T](t, s.template(t).Resources[id].Properties)
	}
	return all
}

// dependencies returns the short ids that a resource is told to wait for.
func dependencies(t *testing.T, s *stack, short string) (ids []string) {
	t.Helper()
	for id, r := range readJSON[struct {
		Resources map[string]struct{ DependsOn []string }
	}](t, s.file(t, templateFile)).Resources {
		if shortID(id) == short {
			for _, other := range r.DependsOn {
				ids = append(ids, shortID(other))
			}
		}
	}
	return ids
}

func readJSON[T any](t *testing.T, path string) (decoded T) {
	t.Helper()
	content, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(content, &decoded)
	}
	if err != nil {
		t.Fatal(err)
	}
	return decoded
}

func equal(t *testing.T, what string, got, want []string) {
	t.Helper()
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		t.Errorf("%s:\n got  %s\n want %s", what, strings.Join(got, "\n      "), strings.Join(want, "\n      "))
	}
}
