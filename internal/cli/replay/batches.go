package replay

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/lambda"

	"github.com/useby/useby/internal/humanize"
)

// Invoker is the part of Lambda's client that sends a batch.
type Invoker interface {
	Invoke(context.Context, *lambda.InvokeInput, ...func(*lambda.Options)) (*lambda.InvokeOutput, error)
}

// Batches is the Source for the batches in the stream's on-failure destination. Each
// is sent to the deployed function, so it is processed by the deployed code and role.
type Batches struct {
	Items  FailedItems
	Lambda Invoker
	// Consumers maps the name of each function that reads the stream to its display name.
	// No other function is invoked, whatever a file says.
	Consumers map[string]string
}

// Replay implements Source.
func (b Batches) Replay(ctx context.Context, apply bool, report func(Item)) error {
	// Lambda's keys start with aws/lambda/.
	return b.Items.replay(ctx, "aws", Batch, b.open, apply, report)
}

// failureRecord is what Lambda writes to an S3 destination.
type failureRecord struct {
	RequestContext struct{ FunctionArn, Condition string }
	Timestamp      string
	Payload        string
}

type streamRecord struct{ EventSource string }

func (b Batches) open(item *Item, content []byte) (sender, error) {
	var file failureRecord
	var event struct{ Records []streamRecord }
	foreign := func(r streamRecord) bool { return r.EventSource != "aws:dynamodb" }
	if json.Unmarshal(content, &file) != nil || json.Unmarshal([]byte(file.Payload), &event) != nil ||
		len(event.Records) == 0 || slices.ContainsFunc(event.Records, foreign) {
		return nil, errors.New("it is not Lambda's record of a batch from the table's stream")
	}
	// The name may be followed by a version.
	_, function, _ := strings.Cut(file.RequestContext.FunctionArn, ":function:")
	function, _, _ = strings.Cut(function, ":")

	item.To, item.About, item.Cause = b.Consumers[function], humanize.Count(len(event.Records), "record"), file.RequestContext.Condition
	item.At, _ = time.Parse(time.RFC3339, file.Timestamp) // The time is only displayed.
	if item.To == "" {
		return nil, fmt.Errorf("it is for %q, which is not this stack's recorder or notifier", file.RequestContext.FunctionArn)
	}
	return func(ctx context.Context) error { return b.invoke(ctx, function, file.Payload) }, nil
}

// invoke succeeds only if the function reports that it processed every record.
func (b Batches) invoke(ctx context.Context, function, payload string) error {
	out, err := b.Lambda.Invoke(ctx, &lambda.InvokeInput{FunctionName: &function, Payload: []byte(payload)})
	if err != nil {
		return err
	}
	var reply struct {
		ErrorMessage      string
		BatchItemFailures []struct{ ItemIdentifier string }
	}
	switch parseErr, name := json.Unmarshal(out.Payload, &reply), b.Consumers[function]; {
	case out.FunctionError != nil:
		return fmt.Errorf("the %s failed: %s", name, reply.ErrorMessage)
	case parseErr != nil || reply.BatchItemFailures == nil:
		return fmt.Errorf("the %s did not say that it took the batch; see its log", name)
	case len(reply.BatchItemFailures) > 0:
		return fmt.Errorf("the %s failed again, from record %s; see its log", name, reply.BatchItemFailures[0].ItemIdentifier)
	}
	return nil
}
