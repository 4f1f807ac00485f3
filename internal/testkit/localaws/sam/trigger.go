package sam

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"github.com/useby/useby/internal/aws/sqsdelivery"
)

// Triggered returns the functions that the event in a file would go to on AWS.
func Triggered(file string) ([]string, error) {
	content, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	var event struct {
		RawPath    string
		DetailType string `json:"detail-type"`
		Resources  []string
		Records    []struct{ EventSource, EventSourceARN string }
	}
	if err := json.Unmarshal(content, &event); err != nil {
		return nil, fmt.Errorf("%s is not an event: %w", file, err)
	}
	switch {
	case event.RawPath != "":
		return []string{"register"}, nil
	case event.DetailType == "Scheduled Event" && strings.Contains(strings.Join(event.Resources, " "), "Compactor"):
		// CloudFormation names a rule after its logical id.
		return []string{"compactor"}, nil
	case event.DetailType == "Scheduled Event":
		return []string{"sweeper"}, nil
	}
	if len(event.Records) > 0 {
		switch record := event.Records[0]; {
		case record.EventSource == "aws:dynamodb":
			return []string{"recorder", "notifier"}, nil
		case record.EventSource == "aws:sqs" && sqsdelivery.Destination(record.EventSourceARN) != "":
			return []string{"notifier"}, nil
		case record.EventSource == "aws:sqs":
			return []string{"sweeper"}, nil
		}
	}
	return nil, fmt.Errorf("%s is not from the API, the schedule, a queue or the table's stream; events/ has a sample of each", file)
}
