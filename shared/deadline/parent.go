package deadline

import (
	"context"
	"errors"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/useby/useby/shared/api"
)

const parentField = "parent"

type parentKey struct{}

// WithParent returns a context whose tasks a sender registers as children of a task, so that
// useby cancels them if that one is stopped. It replaces any parent that ctx had.
func WithParent(ctx context.Context, parent api.Parent) context.Context {
	return context.WithValue(ctx, parentKey{}, parent)
}

// WithoutParent returns a context whose tasks have no parent. They still inherit its deadline.
func WithoutParent(ctx context.Context) context.Context { return WithParent(ctx, api.Parent{}) }

// ParentFromContext returns the parent that [WithParent] or a receiver's wrapper set, if any.
func ParentFromContext(ctx context.Context) (parent api.Parent, ok bool) {
	parent, _ = ctx.Value(parentKey{}).(api.Parent)
	return parent, parent != api.Parent{}
}

// ReadParent returns the parent in the metadata of a message, or the zero value if there is
// none. A malformed one gives the zero value and an error: report it, and link no parent.
func ReadParent(metadata map[string]any) (api.Parent, error) {
	value := fieldsOf(metadata)[parentField]
	if value == nil {
		return api.Parent{}, nil
	}
	fields, _ := value.(map[string]any)
	agent, _ := fields["agent"].(string)
	taskID, _ := fields["taskId"].(string)
	tenant, isText := fields["tenant"].(string)
	// Without its tenant, the same id could name another task.
	if agent == "" || taskID == "" || !isText && fields["tenant"] != nil {
		return api.Parent{}, errors.New(`parent is not of the form {"agent": "planner", "taskId": "7f3c"}`)
	}
	return api.Parent{Agent: agent, TaskID: taskID, Tenant: tenant}, nil
}

// StampParent returns a copy of a message that names a parent, or that names none if the
// parent is the zero value. Its use-by time stays.
func StampParent(message *a2a.Message, parent api.Parent) *a2a.Message {
	fields := fieldsOf(message.Metadata)
	if parent != (api.Parent{}) {
		named := map[string]any{"agent": parent.Agent, "taskId": parent.TaskID}
		if parent.Tenant != "" {
			named["tenant"] = parent.Tenant
		}
		fields[parentField] = named
	} else if _, had := fields[parentField]; had {
		delete(fields, parentField)
	} else {
		return new(*message)
	}
	return withExtension(message, fields)
}

// StampParentFrom returns a copy of a message that names the context's parent, unless it names
// its own or is a follow-up. It is for a sender behind useby's proxy, which cannot see the context.
func StampParentFrom(ctx context.Context, message *a2a.Message) *a2a.Message {
	if parent, ok := ParentFromContext(ctx); ok && message.TaskID == "" && fieldsOf(message.Metadata)[parentField] == nil {
		return StampParent(message, parent)
	}
	return new(*message)
}
