// Package template reads the CloudFormation template that CDK synthesises.
package template

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
)

// Template is a stack's resources and outputs, by logical id.
type Template struct {
	Resources map[string]Resource
	Outputs   map[string]json.RawMessage
}

// Resource is one of a template's resources.
type Resource struct {
	Type           string
	DeletionPolicy string
	// Properties may hold references. Decode fills them in.
	Properties json.RawMessage
	Metadata   struct {
		// Function is a function's folder under functions/.
		Function string `json:"useby:function"`
		// AssetPath is the folder that holds a function's files, from the template's own.
		AssetPath string `json:"aws:asset:path"`
	}
}

// Read reads a template from a file.
func Read(path string) (*Template, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var t Template
	if err := json.Unmarshal(content, &t); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &t, nil
}

// IDs returns the logical ids of the resources of one type, in order.
func (t *Template) IDs(resourceType string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(t.Resources)), func(id string) bool {
		return t.Resources[id].Type != resourceType
	})
}

// Ref is the attribute that a Lookup is asked for in place of a Ref.
const Ref = "Ref"

// Lookup returns an attribute of a resource, or the Ref of a pseudo parameter
// such as AWS::Region.
type Lookup func(id, attribute string) (string, error)

// Decode is json.Unmarshal for part of a template, with each Ref, Fn::GetAtt and
// Fn::Join replaced by its value. Any other function is left as it is.
func Decode[T any](part json.RawMessage, lookup Lookup) (T, error) {
	var decoded T
	if part == nil {
		return decoded, nil
	}
	var tree any
	if err := json.Unmarshal(part, &tree); err != nil {
		return decoded, err
	}
	tree, err := resolve(tree, lookup)
	if err != nil {
		return decoded, err
	}
	return convert[T](tree)
}

func resolve(tree any, lookup Lookup) (_ any, err error) {
	switch node := tree.(type) {
	case []any:
		for i := range node {
			if node[i], err = resolve(node[i], lookup); err != nil {
				return nil, err
			}
		}
	case map[string]any:
		for key := range node {
			if node[key], err = resolve(node[key], lookup); err != nil {
				return nil, err
			}
		}
		return evaluate(node, lookup)
	}
	return tree, nil
}

// evaluate returns the value of an object that is a call, and any other as it is.
func evaluate(node map[string]any, lookup Lookup) (any, error) {
	if id, ok := node["Ref"].(string); ok {
		return lookup(id, Ref)
	}
	if arguments, ok := node["Fn::GetAtt"]; ok {
		target, err := convert[[2]string](arguments)
		if err != nil {
			return nil, fmt.Errorf("reading Fn::GetAtt: %w", err)
		}
		return lookup(target[0], target[1])
	}
	if arguments, ok := node["Fn::Join"].([]any); ok && len(arguments) == 2 {
		parts, err := convert[[]string](arguments[1])
		if err != nil {
			return nil, fmt.Errorf("reading Fn::Join: %w", err)
		}
		return strings.Join(parts, fmt.Sprint(arguments[0])), nil
	}
	return node, nil
}

func convert[T any](tree any) (T, error) {
	var converted T
	text, err := json.Marshal(tree)
	if err == nil {
		err = json.Unmarshal(text, &converted)
	}
	return converted, err
}
