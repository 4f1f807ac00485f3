package workgroup

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/useby/useby/internal/aws/deployment/outputs"
)

// OfStack reads the workgroup and the database from a deployed stack's outputs.
func OfStack(ctx context.Context, cfg aws.Config, name string) (Place, error) {
	const workGroup, database = "AthenaWorkGroup", "AthenaDatabase"
	stack, err := outputs.Named(ctx, cfg, name)
	if err != nil {
		return Place{}, err
	}
	return Place{WorkGroup: stack.Outputs[workGroup], Database: stack.Outputs[database]}, stack.Require(workGroup, database)
}
