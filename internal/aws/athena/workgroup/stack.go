package workgroup

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/useby/useby/internal/aws/deployment/outputs"
)

// FromStack reads the workgroup and the database from a deployed stack's outputs.
func FromStack(ctx context.Context, cfg aws.Config, name string) (Location, error) {
	const workGroup, database = "AthenaWorkGroup", "AthenaDatabase"
	stack, err := outputs.ByName(ctx, cfg, name)
	if err != nil {
		return Location{}, err
	}
	return Location{WorkGroup: stack.Outputs[workGroup], Database: stack.Outputs[database]}, stack.Require(workGroup, database)
}
